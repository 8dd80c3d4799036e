package stream_test

import (
	"strings"
	"time"

	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

func ExampleKeyed_UpdateStateByKey() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[count] {
		return stream.AsKeyed(s).UpdateStateByKey("totals", func(values []int, total int, _ bool) (int, bool) {
			for _, n := range values {
				total += n
			}
			return total, true
		}).Sort(stream.ByKey).Stream
	}, [][]count{{{"a", 1}, {"b", 2}, {"a", 3}}, {{"b", 1}}})
	// Output:
	// 1s: [(a,4) (b,2)]
	// 2s: [(a,4) (b,3)]
}

func ExampleKeyed_RunningReduceByKey() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[count] {
		return stream.AsKeyed(s).RunningReduceByKey("totals", stream.Sum).Sort(stream.ByKey).Stream
	}, [][]count{{{"a", 1}, {"b", 2}, {"a", 3}}, {{"b", 1}}})
	// Output:
	// 1s: [(a,4) (b,2)]
	// 2s: [(b,3)]
}

func ExampleStateful_WithInitial() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[count] {
		return stream.AsKeyed(s).RunningReduceByKey("totals", stream.Sum).WithInitial(map[string]int{"a": 100}).Stream
	}, [][]count{{{"a", 1}}})
	// Output:
	// 1s: [(a,101)]
}

func ExampleStateful_StateSnapshots() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[count] {
		return stream.AsKeyed(s).RunningReduceByKey("totals", stream.Sum).StateSnapshots().Stream
	}, [][]count{{{"a", 1}}, {}})
	// Output:
	// 1s: [(a,1)]
	// 2s: [(a,1)]
}

// The total of each session, once it has been idle for two seconds.
func ExampleStateful_Expired() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[count] {
		return stream.AsKeyed(s).RunningReduceByKey("sessions", stream.Sum).WithTTL(2 * time.Second).Expired().Stream
	}, [][]count{{{"a", 1}}, {{"a", 2}}, {}, {}})
	// Output:
	// 1s: []
	// 2s: []
	// 3s: []
	// 4s: [(a,3)]
}

// The change in each meter's reading.
func ExampleKeyed_MapWithState() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[int] {
		return stream.AsKeyed(s).MapWithState("last", func(_ string, reading int, last *stream.State[int]) int {
			before, _ := last.Get()
			last.Set(reading)
			return reading - before
		}).Stream
	}, [][]count{{{"a", 5}, {"a", 7}}, {{"a", 4}}})
	// Output:
	// 1s: [5 2]
	// 2s: [-3]
}

// An alert when a device has been silent for two seconds.
func ExampleMapped_OnTimer() {
	streamtest.Print(func(s stream.Stream[count]) stream.Stream[string] {
		return stream.AsKeyed(s).MapWithState("devices", func(device string, _ int, s *stream.State[struct{}]) string {
			s.SetTimer(s.Time().Add(2 * time.Second))
			return device + " is up"
		}).OnTimer(func(device string, _ *stream.State[struct{}]) string {
			return device + " is silent"
		}).Stream
	}, [][]count{{{"a", 1}}, {{"a", 2}}, {}, {}})
	// Output:
	// 1s: [a is up]
	// 2s: [a is up]
	// 3s: []
	// 4s: [a is silent]
}

func ExampleStream_Dedupe() {
	streamtest.Print(func(s stream.Stream[string]) stream.Stream[string] {
		return s.Dedupe("seen", strings.ToLower, time.Second)
	}, [][]string{{"a", "b", "A"}, {"a"}, {"a"}})
	// Output:
	// 1s: [a b]
	// 2s: []
	// 3s: [a]
}

func ExampleKeyed_Dedupe() {
	streamtest.Print(func(s stream.Stream[stream.Pair[string, int]]) stream.Stream[stream.Pair[string, int]] {
		whole := func(p stream.Pair[string, int]) stream.Pair[string, int] { return p }
		return stream.AsKeyed(s).Dedupe("seen", whole, time.Second).ReduceByKey(stream.Sum).Stream
	}, [][]stream.Pair[string, int]{{{"a", 1}, {"a", 1}, {"a", 2}}})
	// Output: 1s: [(a,3)]
}
