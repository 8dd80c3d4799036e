package stream_test

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
	"github.com/weirstream/weir/text"
)

// Word count, from a queue of two batches.
func Example() {
	job := stream.NewJob("words", stream.Config{Interval: 10 * time.Millisecond, Checkpoint: state.Memory()})

	job.Read("lines", stream.Queue([]string{"to be or", "not to be"}, []string{"be"})).
		FlatMap(strings.Fields).
		MapToPair(func(word string) (string, int) { return word, 1 }).
		RunningReduceByKey("totals", stream.Sum).
		TopN(2, stream.ByValue).
		ForEachBatch(func(_ context.Context, batch stream.Batch[stream.Pair[string, int]]) error {
			for _, count := range batch.Records {
				fmt.Println(count.Key, count.Value)
			}
			return nil
		})

	if err := job.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// be 2
	// to 2
	// be 3
}

func ExampleChannel() {
	numbers := make(chan int, 2)
	numbers <- 1
	numbers <- 2
	close(numbers)

	job := stream.NewJob("numbers", stream.Config{})
	job.Read("in", stream.Channel(numbers)).ForEachBatch(func(_ context.Context, batch stream.Batch[int]) error {
		for _, n := range batch.Records {
			fmt.Println(n)
		}
		return nil
	})
	if err := job.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1
	// 2
}

func ExampleStream_Map() {
	streamtest.Print(func(s stream.Stream[int]) stream.Stream[string] {
		return s.Map(strconv.Itoa)
	}, [][]int{{1, 2}, {3}})
	// Output:
	// 1s: [1 2]
	// 2s: [3]
}

func ExampleStream_MapToPair() {
	streamtest.Print(func(s stream.Stream[string]) stream.Stream[count] {
		return s.MapToPair(func(word string) (string, int) { return word, len(word) }).Stream
	}, [][]string{{"go", "weir"}})
	// Output:
	// 1s: [(go,2) (weir,4)]
}

func ExampleStream_FlatMap() {
	streamtest.Print(func(s stream.Stream[string]) stream.Stream[string] {
		return s.FlatMap(strings.Fields)
	}, [][]string{{"to be", "", "or"}})
	// Output:
	// 1s: [to be or]
}

func ExampleStream_FlatMapAppend() {
	streamtest.Print(func(s stream.Stream[string]) stream.Stream[string] {
		return s.FlatMapAppend(text.AppendWords)
	}, [][]string{{"to be", "", "or"}})
	// Output:
	// 1s: [to be or]
}

func ExampleStream_MapPartitions() {
	streamtest.Print(func(s stream.Stream[string]) stream.Stream[string] {
		return s.MapPartitions(func(chunk []string) []string {
			upper := strings.NewReplacer("a", "A") // made once for many records
			for i := range chunk {
				chunk[i] = upper.Replace(chunk[i])
			}
			return chunk
		})
	}, [][]string{{"kafka", "spark"}})
	// Output:
	// 1s: [kAfkA spArk]
}

func ExampleStream_TryMap() {
	streamtest.Print(func(s stream.Stream[string]) stream.Stream[string] {
		numbers, deadLetters := s.TryMap(strconv.Atoi, func(line string, _ error) string { return "bad:" + line })
		return numbers.Reduce(stream.Sum).Map(strconv.Itoa).Union(deadLetters)
	}, [][]string{{"1", "two", "3"}})
	// Output:
	// 1s: [4 bad:two]
}

func ExampleStream_Filter() {
	streamtest.Print(func(s stream.Stream[int]) stream.Stream[int] {
		return s.Filter(func(n int) bool { return n%2 == 0 })
	}, [][]int{{1, 2, 4}, {3}})
	// Output:
	// 1s: [2 4]
	// 2s: []
}

func ExampleStream_Union() {
	streamtest.Print(func(s stream.Stream[int]) stream.Stream[int] {
		return s.Union(s.Map(func(n int) int { return -n }))
	}, [][]int{{1, 2}})
	// Output:
	// 1s: [1 2 -1 -2]
}

func ExampleStream_Count() {
	streamtest.Print(func(s stream.Stream[string]) stream.Stream[int] {
		return s.Count()
	}, [][]string{{"a", "b"}, {}})
	// Output:
	// 1s: [2]
	// 2s: [0]
}

func ExampleStream_Reduce() {
	streamtest.Print(func(s stream.Stream[int]) stream.Stream[int] {
		return s.Reduce(stream.Sum)
	}, [][]int{{1, 2, 3}, {}})
	// Output:
	// 1s: [6]
	// 2s: []
}

func ExampleStream_TopN() {
	streamtest.Print(func(s stream.Stream[int]) stream.Stream[int] {
		return s.TopN(2, cmp.Compare)
	}, [][]int{{3, 9, 1, 5}})
	// Output:
	// 1s: [9 5]
}

func ExampleStream_Sort() {
	streamtest.Print(func(s stream.Stream[string]) stream.Stream[string] {
		return s.Sort(strings.Compare)
	}, [][]string{{"b", "c", "a"}})
	// Output:
	// 1s: [a b c]
}

func ExampleStream_Transform() {
	streamtest.Print(func(s stream.Stream[int]) stream.Stream[int] {
		return s.Transform(func(batch stream.Batch[int]) []int {
			slices.Sort(batch.Records)
			return slices.Compact(batch.Records)
		})
	}, [][]int{{2, 1, 2, 1}})
	// Output:
	// 1s: [1 2]
}

func ExampleStream_Discard() {
	streamtest.Print(func(s stream.Stream[string]) stream.Stream[int] {
		numbers, others := s.TryMap(strconv.Atoi, func(text string, _ error) string { return text })
		others.Discard()
		return numbers
	}, [][]string{{"1", "two", "3"}})
	// Output: 1s: [1 3]
}
