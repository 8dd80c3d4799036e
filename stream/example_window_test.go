package stream_test

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
	"github.com/weirstream/weir/window"
)

func ExampleStream_Window() {
	streamtest.Print(func(s stream.Stream[int]) stream.Stream[int] {
		return s.Window("recent", window.Sliding(3*time.Second, 2*time.Second))
	}, [][]int{{1}, {2}, {3}, {4}})
	// Output:
	// 2s: [1 2]
	// 4s: [2 3 4]
}

func ExampleStream_CountByWindow() {
	streamtest.Print(func(s stream.Stream[string]) stream.Stream[int] {
		return s.CountByWindow("recent", window.Sliding(2*time.Second, time.Second))
	}, [][]string{{}, {"a", "b"}, {"c"}})
	// Output:
	// 1s: [0]
	// 2s: [2]
	// 3s: [3]
}

func ExampleStream_ReduceByWindow() {
	streamtest.Print(func(s stream.Stream[int]) stream.Stream[int] {
		return s.ReduceByWindow("recent", stream.Sum, window.Sliding(2*time.Second, time.Second))
	}, [][]int{{4}, {7}, {}, {}})
	// Output:
	// 1s: [4]
	// 2s: [11]
	// 3s: [7]
	// 4s: []
}

func ExampleCountByValueAndWindow() {
	streamtest.Print(func(s stream.Stream[string]) stream.Stream[count] {
		return stream.CountByValueAndWindow(s, "recent", window.Sliding(2*time.Second, time.Second)).Stream
	}, [][]string{{"a"}, {"a"}, {}})
	// Output:
	// 1s: [(a,1)]
	// 2s: [(a,2)]
	// 3s: [(a,1)]
}

func ExampleKeyed_ReduceByKeyAndWindow() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[count] {
		return stream.AsKeyed(s).ReduceByKeyAndWindow("recent", stream.Sum, window.Sliding(2*time.Second, time.Second)).Stream
	}, [][]count{{{"a", 1}}, {{"a", 2}}, {}, {}})
	// Output:
	// 1s: [(a,1)]
	// 2s: [(a,3)]
	// 3s: [(a,2)]
	// 4s: []
}

func ExampleKeyed_GroupByKeyAndWindow() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[stream.Pair[string, []int]] {
		return stream.AsKeyed(s).GroupByKeyAndWindow("recent", window.Sliding(2*time.Second, time.Second))
	}, [][]count{{{"a", 1}}, {{"a", 2}}, {}, {}})
	// Output:
	// 1s: [(a,[1])]
	// 2s: [(a,[1 2])]
	// 3s: [(a,[2])]
	// 4s: []
}

// The number of distinct users on each page.
func ExampleKeyed_CombineByKeyAndWindow() {
	type set = map[int]bool
	create := func(user int) set { return set{user: true} }
	add := func(users set, user int) set { users[user] = true; return users }
	merge := func(users, others set) set { maps.Copy(users, others); return users }

	streamtest.Print(func(s stream.Stream[count]) stream.Stream[count] {
		return stream.AsKeyed(s).CombineByKeyAndWindow("visitors", create, add, merge, window.Sliding(2*time.Second, time.Second)).
			MapValues(func(users set) int { return len(users) }).Stream
	}, [][]count{{{"home", 7}, {"home", 8}}, {{"home", 7}, {"home", 9}}, {}})
	// Output:
	// 1s: [(home,2)]
	// 2s: [(home,3)]
	// 3s: [(home,2)]
}

func ExampleStream_EventTime() {
	type sale struct{ Second, Cents int }
	job := stream.NewJob("revenue", stream.Config{Checkpoint: state.Memory()})
	sales, late := job.Read("sales", stream.Queue([]sale{{58, 100}, {61, 20}, {59, 3}})).
		EventTime("time", func(s sale) time.Time { return time.Unix(int64(s.Second), 0) }, stream.Waiting{Lateness: 5 * time.Second})
	late.Count().Publish("late")

	sales.Map(func(s sale) int { return s.Cents }).
		ReduceByWindow("revenue", stream.Sum, window.Tumbling(time.Minute)).
		ForEachBatch(func(_ context.Context, minute stream.Batch[int]) error {
			fmt.Println(minute.Start.UTC().Format("15:04"), minute.Records)
			return nil
		})
	if err := job.Run(context.Background()); err != nil {
		fmt.Println(err)
	}
	// Output:
	// 00:00 [103]
	// 00:01 [20]
}

func ExampleKeyed_ReduceByKeyAndSession() {
	job := stream.NewJob("visits", stream.Config{Checkpoint: state.Memory()})
	clicks, late := job.Read("clicks", stream.Queue([]int64{1, 20, 100})).
		EventTime("time", func(second int64) time.Time { return time.Unix(second, 0) }, stream.Waiting{})
	late.Count().Publish("late")

	clicks.MapToPair(func(int64) (string, int) { return "ada", 1 }).
		ReduceByKeyAndSession("visits", stream.Sum, window.Session(30*time.Second)).
		ForEachBatch(func(_ context.Context, visits stream.Batch[window.Result[string, int]]) error {
			for _, visit := range visits.Records {
				fmt.Println(visit.Key, visit.End.Sub(visit.Start), visit.Value)
			}
			return nil
		})
	if err := job.Run(context.Background()); err != nil {
		fmt.Println(err)
	}
	// Output:
	// ada 49s 2
	// ada 30s 1
}

func ExampleWithWindow() {
	streamtest.Print(func(shops stream.Stream[string]) stream.Stream[string] {
		orders := stream.CountByValueAndWindow(shops, "orders", window.Tumbling(2*time.Second))
		return stream.WithWindow(orders).Map(func(r window.Result[string, int]) string {
			return fmt.Sprint(r.Key, " had ", r.Value, " from second ", r.Start.Unix())
		})
	}, [][]string{{"tea"}, {"tea"}, {"tea"}, {}})
	// Output:
	// 2s: [tea had 2 from second 0]
	// 4s: [tea had 1 from second 2]
}
