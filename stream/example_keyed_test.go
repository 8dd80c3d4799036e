package stream_test

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

// bySign makes two streams of one: the positive values, and the negative ones.
func bySign(s stream.Stream[count]) (left, right stream.Keyed[string, int]) {
	pairs := stream.AsKeyed(s)
	return pairs.Filter(func(p count) bool { return p.Value > 0 }), pairs.Filter(func(p count) bool { return p.Value < 0 })
}

func ExampleKeyed_MapValues() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[count] {
		return stream.AsKeyed(s).MapValues(func(n int) int { return 10 * n }).Stream
	}, [][]count{{{"a", 1}, {"b", 2}, {"a", 3}}})
	// Output:
	// 1s: [(a,10) (b,20) (a,30)]
}

func ExampleKeyed_FlatMapValues() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[count] {
		return stream.AsKeyed(s).FlatMapValues(func(n int) []int { return []int{n, -n} }).Stream
	}, [][]count{{{"a", 1}}})
	// Output:
	// 1s: [(a,1) (a,-1)]
}

func ExampleKeyed_Keys() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[string] {
		return stream.AsKeyed(s).Keys()
	}, [][]count{{{"a", 1}, {"b", 2}, {"a", 3}}})
	// Output:
	// 1s: [a b a]
}

func ExampleKeyed_Values() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[int] {
		return stream.AsKeyed(s).Values()
	}, [][]count{{{"a", 1}, {"b", 2}, {"a", 3}}})
	// Output:
	// 1s: [1 2 3]
}

func ExampleKeyed_ReduceByKey() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[count] {
		return stream.AsKeyed(s).ReduceByKey(stream.Sum).Sort(stream.ByKey).Stream
	}, [][]count{{{"a", 1}, {"b", 2}, {"a", 3}}})
	// Output:
	// 1s: [(a,4) (b,2)]
}

func ExampleKeyed_CombineByKey() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[stream.Pair[string, mean]] {
		return stream.AsKeyed(s).CombineByKey(newMean, mean.add, mean.merge).Sort(stream.ByKey).Stream
	}, [][]count{{{"a", 1}, {"b", 2}, {"a", 3}}})
	// Output:
	// 1s: [(a,4/2) (b,2/1)]
}

func ExampleKeyed_GroupByKey() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[stream.Pair[string, []int]] {
		return stream.AsKeyed(s).GroupByKey().Sort(stream.ByKey)
	}, [][]count{{{"a", 1}, {"b", 2}, {"a", 3}}})
	// Output:
	// 1s: [(a,[1 3]) (b,[2])]
}

func ExampleCountByValue() {
	streamtest.Print(func(s stream.Stream[string]) stream.Stream[count] {
		return stream.CountByValue(s).Sort(stream.ByKey).Stream
	}, [][]string{{"a", "b", "a"}})
	// Output:
	// 1s: [(a,2) (b,1)]
}

func ExampleKeyed_TopN() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[count] {
		return stream.AsKeyed(s).TopN(2, stream.ByValue).Stream
	}, [][]count{{{"c", 1}, {"b", 5}, {"a", 1}}})
	// Output:
	// 1s: [(b,5) (a,1)]
}

func ExampleKeyed_TopNByKey() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[stream.Pair[string, []int]] {
		return stream.AsKeyed(s).TopNByKey(2, cmp.Compare).Sort(stream.ByKey)
	}, [][]count{{{"a", 1}, {"b", 2}, {"a", 3}, {"a", 9}}})
	// Output:
	// 1s: [(a,[9 3]) (b,[2])]
}

func ExampleKeyed_Join() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[stream.Pair[string, string]] {
		left, right := bySign(s)
		return left.Join(right, func(v, w int) string { return fmt.Sprint(v, w) }).Sort(stream.ByKey).Stream
	}, [][]count{{{"a", 1}, {"b", 2}, {"b", -2}, {"c", -3}}})
	// Output:
	// 1s: [(b,2 -2)]
}

func ExampleKeyed_LeftOuterJoin() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[stream.Pair[string, string]] {
		left, right := bySign(s)
		return left.LeftOuterJoin(right, func(v, w int, ok bool) string { return fmt.Sprint(v, w, ok) }).Sort(stream.ByKey).Stream
	}, [][]count{{{"a", 1}, {"b", 2}, {"b", -2}, {"c", -3}}})
	// Output:
	// 1s: [(a,1 0 false) (b,2 -2 true)]
}

func ExampleKeyed_RightOuterJoin() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[stream.Pair[string, string]] {
		left, right := bySign(s)
		return left.RightOuterJoin(right, func(v int, ok bool, w int) string { return fmt.Sprint(v, ok, w) }).Sort(stream.ByKey).Stream
	}, [][]count{{{"a", 1}, {"b", 2}, {"b", -2}, {"c", -3}}})
	// Output:
	// 1s: [(b,2 true -2) (c,0 false -3)]
}

func ExampleKeyed_FullOuterJoin() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[stream.Pair[string, string]] {
		left, right := bySign(s)
		return left.FullOuterJoin(right, func(_ int, hasLeft bool, _ int, hasRight bool) string {
			return fmt.Sprint(hasLeft, hasRight)
		}).Sort(stream.ByKey).Stream
	}, [][]count{{{"a", 1}, {"b", 2}, {"b", -2}, {"c", -3}}})
	// Output:
	// 1s: [(a,true false) (b,true true) (c,false true)]
}

func ExampleKeyed_CoGroup() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[stream.Pair[string, string]] {
		left, right := bySign(s)
		return left.CoGroup(right, func(vs, ws []int) string { return fmt.Sprint(vs, ws) }).Sort(stream.ByKey).Stream
	}, [][]count{{{"a", 1}, {"b", 2}, {"b", -2}, {"c", -3}}})
	// Output:
	// 1s: [(a,[1] []) (b,[2] [-2]) (c,[] [-3])]
}

func ExampleKeyed_Lookup() {
	prices := func(context.Context, []string) (map[string]int, error) { // a call to a service
		return map[string]int{"tea": 3}, nil
	}
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[count] {
		return stream.AsKeyed(s).Lookup(prices, stream.LookupLimits{}, func(n, price int, _ bool) int { return n * price }).Stream
	}, [][]count{{{"tea", 2}, {"air", 1}}})
	// Output:
	// 1s: [(tea,6) (air,0)]
}

func ExampleKeyed_JoinTable() {
	h := streamtest.New(stream.Config{})
	defer h.Crash()
	in, out, price := h.Input[count](), new(streamtest.Output[count]), 2
	h.Deploy(func(job *stream.Job) {
		prices := job.Table(2*time.Second, func(context.Context) (map[string]int, error) {
			price++
			return map[string]int{"tea": price}, nil
		})
		stream.AsKeyed(job.Read("orders", in)).
			JoinTable(prices, func(n, price int, _ bool) int { return n * price }).
			Write("out", out)
	})
	for range 3 {
		in.Add(count{"tea", 10})
		if err := h.Tick(); err != nil {
			fmt.Println(err)
		}
	}
	fmt.Println(out.Records())
	// Output: [[(tea,30)] [(tea,30)] [(tea,40)]]
}
