package stream_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
	"github.com/weirstream/weir/window"
)

var eventSeeds = flag.Int("event-seeds", 33, "how many seeds each event-time property gets")

// An event's time is in seconds. N differs between any two.
type event struct {
	Key   string
	At, N int
}

type events = stream.Stream[event]

func (e event) time() time.Time { return time.Unix(int64(e.At), 0) }

func byKey(s events) counts { return s.MapToPair(func(e event) (string, int) { return e.Key, e.N }) }

// An eventCase is a pipeline, and its results worked out from all the events in
// order of time. Both give a line for each result.
type eventCase struct {
	pipeline func(events) lines
	naive    func([]event) []string
}

// windowed prefixes each record with its window.
func windowed[T any](s stream.Stream[T]) lines {
	return s.Transform(func(b stream.Batch[T]) (all []string) {
		for _, record := range b.Records {
			all = append(all, fmt.Sprint(b.Start.Unix(), "-", b.Time.Unix(), " ", record))
		}
		return all
	})
}

// eachWindow does the same for what results makes of each window that has events.
func eachWindow[T any](length, slide int, results func([]event) []T) func([]event) []string {
	return func(all []event) (lines []string) {
		for end := slide; end < lastEvent+length+slide; end += slide {
			held := slices.DeleteFunc(slices.Clone(all), func(e event) bool { return e.At < end-length || e.At >= end })
			for _, result := range results(held) {
				lines = append(lines, fmt.Sprint(end-length, "-", end, " ", result))
			}
		}
		return lines
	}
}

func sumsByKey(all []event) (pairs []count) {
	byKey := map[string]int{}
	for _, e := range all {
		byKey[e.Key] += e.N
	}
	for key, sum := range byKey {
		pairs = append(pairs, count{key, sum})
	}
	return pairs
}

func eachKey(results func(key string, all []event) []string) func([]event) []string {
	return func(all []event) (lines []string) {
		byKey := map[string][]event{}
		for _, e := range all {
			byKey[e.Key] = append(byKey[e.Key], e)
		}
		for key, own := range byKey {
			lines = append(lines, results(key, own)...)
		}
		return lines
	}
}

func summed(length, slide int) eventCase {
	return eventCase{
		func(s events) lines {
			return windowed(byKey(s).ReduceByKeyAndWindow("w", stream.Sum, seconds(length, slide)).Stream)
		},
		eachWindow(length, slide, sumsByKey),
	}
}

func isEven(e event) bool { return e.N%2 == 0 }

var eventCases = map[string]eventCase{
	"tumbling": summed(10, 10), "sliding": summed(12, 4), "uneven panes": summed(10, 4), "gaps": summed(3, 7),
	"top two": {
		func(s events) lines {
			return windowed(byKey(s).ReduceByKeyAndWindow("w", stream.Sum, seconds(20, 5)).TopN(2, stream.ByValue).Stream)
		},
		eachWindow(20, 5, func(all []event) []count {
			ranked := slices.SortedFunc(slices.Values(sumsByKey(all)), stream.ByValue)
			return ranked[max(len(ranked)-2, 0):]
		}),
	},
	"records": {
		func(s events) lines { return windowed(s.Window("w", seconds(9, 6))) },
		eachWindow(9, 6, slices.Clone[[]event]),
	},
	"a window of windows": {
		func(s events) lines {
			return windowed(byKey(s).ReduceByKeyAndWindow("inner", stream.Sum, seconds(4, 4)).ReduceByKeyAndWindow("outer", stream.Sum, seconds(24, 12)).Stream)
		},
		eachWindow(24, 12, sumsByKey),
	},
	"times pass through other operators": {
		func(s events) lines {
			odd, even := s.TryMap(func(e event) (event, error) { return e, map[bool]error{true: context.Canceled}[isEven(e)] }, func(e event, _ error) event { return e })
			even.Count()
			twice := odd.FlatMap(func(e event) []event { return []event{e, e} }).Union(s.Filter(isEven).MapPartitions(slices.Clone))
			known := func(context.Context, []string) (map[string]int, error) { return nil, nil }
			return windowed(byKey(twice).Lookup(known, stream.LookupLimits{}, func(n, _ int, _ bool) int { return n }).Values().ReduceByWindow("w", stream.Sum, seconds(6, 3)))
		},
		eachWindow(6, 3, func(all []event) (sum []int) {
			for _, e := range all {
				sum = []int{append(sum, 0)[0] + e.N*(1+e.N%2)}
			}
			return sum
		}),
	},
	"sessions": {
		func(s events) lines {
			return byKey(s).ReduceByKeyAndSession("s", stream.Sum, window.Session(3*time.Second)).Map(func(r window.Result[string, int]) string {
				return fmt.Sprint(r.Key, r.Start.Unix(), r.End.Unix(), r.Value)
			})
		},
		eachKey(func(key string, all []event) (lines []string) {
			for len(all) > 0 {
				n := 1
				for n < len(all) && all[n].At < all[n-1].At+3 {
					n++
				}
				lines, all = append(lines, fmt.Sprint(key, all[0].At, all[n-1].At+3, sumsByKey(all[:n])[0].Value)), all[n:]
			}
			return lines
		}),
	},
	"left join": {
		func(s events) lines {
			odd := s.Filter(func(e event) bool { return !isEven(e) })
			return show(byKey(s.Filter(isEven)).LeftOuterJoinWithin("j", byKey(odd), 2*time.Second, func(a, b int, _ bool) [2]int { return [2]int{a, b} }).Values())
		},
		eachKey(func(_ string, all []event) (lines []string) {
			for _, left := range all {
				before := len(lines)
				for _, right := range all {
					if isEven(left) && !isEven(right) && max(left.At-right.At, right.At-left.At) <= 2 {
						lines = append(lines, fmt.Sprint([2]int{left.N, right.N}))
					}
				}
				if isEven(left) && len(lines) == before {
					lines = append(lines, fmt.Sprint([2]int{left.N, 0}))
				}
			}
			return lines
		}),
	},
	"timers": {
		func(s events) lines {
			return byKey(s).MapWithState("m", func(_ string, _ int, state *stream.State[int]) string {
				n, _ := state.Get()
				state.Set(n + 1)
				state.SetTimer(state.Time().Add(2 * time.Second))
				return ""
			}).OnTimer(func(key string, state *stream.State[int]) string {
				n, _ := state.Get()
				return fmt.Sprint(key, state.Time().Unix(), n)
			}).WithTTL(4 * time.Second).Filter(func(line string) bool { return line != "" })
		},
		eachKey(func(key string, all []event) (lines []string) {
			n := 0
			for i, e := range all {
				n++
				if i > 0 && e.At > all[i-1].At+4 {
					n = 1
				}
				if i+1 == len(all) || all[i+1].At > e.At+2 {
					lines = append(lines, fmt.Sprint(key, e.At+2, n))
				}
			}
			return lines
		}),
	},
	"dedupe, then a window": {
		func(s events) lines {
			keys := s.Dedupe("d", func(e event) string { return e.Key }, 3*time.Second).Map(func(e event) string { return e.Key })
			return windowed(stream.CountByValueAndWindow(keys, "w", seconds(10, 10)).Stream)
		},
		func(all []event) []string {
			var kept []event
			until := map[string]int{}
			for _, e := range all {
				if last, seen := until[e.Key]; !seen || e.At > last {
					until[e.Key], kept = e.At+3, append(kept, event{e.Key, e.At, 1})
				}
			}
			return eachWindow(10, 10, sumsByKey)(kept)
		},
	},
}

const (
	lastEvent = 120
	lateness  = 5
)

// disordered returns a partition's events, none further behind than the lateness.
func disordered(random *rand.Rand, firstN int) (all []event) {
	for newest := 1 + lateness; newest < lastEvent; newest += random.IntN(2) + random.IntN(40)/39*30 {
		all = append(all, event{string(rune('a' + random.IntN(4))), newest - random.IntN(lateness+1), firstN + len(all)})
	}
	return all
}

func TestEventTimeMatchesANaiveBatchComputation(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(eventCases)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(*eventSeeds) {
				got, all := runEvents(t, rand.New(rand.NewPCG(seed, 1)), shardsFor(seed), eventCases[name].pipeline)
				slices.SortStableFunc(all, func(a, b event) int { return cmp.Compare(a.At, b.At) })
				want := eventCases[name].naive(all)
				require.NotEmpty(t, want)
				require.Equal(t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)), "seed %d", seed)
			}
		})
	}
}

// A stretch sums a key's events between two expiries of its state.
type stretch struct{ First, Last, Sum int }

func (a stretch) merge(b stretch) stretch {
	return stretch{min(a.First, b.First), max(a.Last, b.Last), a.Sum + b.Sum}
}

var stretching = map[string]func(stream.Keyed[string, stretch]) stream.Stateful[string, stretch]{
	"RunningReduceByKey": func(s stream.Keyed[string, stretch]) stream.Stateful[string, stretch] {
		return s.RunningReduceByKey("s", stretch.merge)
	},
	"UpdateStateByKey": func(s stream.Keyed[string, stretch]) stream.Stateful[string, stretch] {
		return s.UpdateStateByKey("s", func(values []stretch, state stretch, exists bool) (stretch, bool) {
			if !exists {
				state, values = values[0], values[1:]
			}
			for _, v := range values {
				state = state.merge(v)
			}
			return state, true
		})
	},
}

// These operators may keep a key for longer than its TTL, so the model takes the
// job's word for where a key expired, if the key was then silent for long enough.
func TestStateOnEventTimeExpiresWholeAndNeverEarly(t *testing.T) {
	const ttl = 4
	for name, operator := range stretching {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(*eventSeeds) {
				got, all := runEvents(t, rand.New(rand.NewPCG(seed, 1)), shardsFor(seed), func(s events) lines {
					pairs := s.MapToPair(func(e event) (string, stretch) { return e.Key, stretch{e.At, e.At, e.N} })
					return show(operator(pairs).WithInitial(map[string]stretch{"initial": {}}).WithTTL(ttl * time.Second).Expired().Stream)
				})
				slices.SortStableFunc(all, func(a, b event) int { return cmp.Compare(a.At, b.At) })
				want := eachKey(func(key string, all []event) []string { return expiries(key, all, ttl, got) })(all)
				require.ElementsMatch(t, append(want, "(initial,{0 0 0})"), got, "seed %d", seed)
			}
		})
	}
}

// expiries cuts a key's events at the end, and at each silence of more than the
// TTL at which the job did.
func expiries(key string, all []event, ttl int, got []string) (lines []string) {
	first := 0
	for i, e := range all {
		line := fmt.Sprint(stream.Pair[string, stretch]{key, stretch{all[first].At, e.At, sumsByKey(all[first : i+1])[0].Value}})
		if i+1 == len(all) || all[i+1].At > e.At+ttl && slices.Contains(got, line) {
			lines, first = append(lines, line), i+1
		}
	}
	return lines
}

// runEvents feeds three partitions at random rates, through crashes and stops.
func runEvents(t *testing.T, random *rand.Rand, shards int, pipeline func(events) lines) (results []string, all []event) {
	h := streamtest.New(stream.Config{Workers: 1 + random.IntN(3), StateLimit: someLimit(random), Savepoints: -1})
	defer h.Crash()
	h.Skip(24 * time.Hour)
	h.Shard(shards)
	inputs, queues, out := make([]*streamtest.Input[event], 3), make([][]event, 3), new(streamtest.Output[string])
	for i := range inputs {
		inputs[i], queues[i] = h.Input[event](), disordered(random, 1000*i+1)
		all = append(all, queues[i]...)
		queues[i] = append(queues[i], event{At: 10 * lastEvent}) // which closes every window
	}
	h.Deploy(func(job *stream.Job) {
		timely, late := job.Read("a", inputs[0]).Union(job.Read("b", inputs[1]), job.Read("c", inputs[2])).
			EventTime("time", event.time, stream.Waiting{Lateness: lateness * time.Second, Idle: -1})
		pipeline(named(timely)).Write("out", out)
		late.Map(func(e event) int { panic(fmt.Sprint(e, " is late")) }).Count()
	})
	for most := 2 + random.IntN(80); len(slices.Concat(queues...)) > 0; {
		for range 1 + random.IntN(4) {
			i := random.IntN(len(inputs))
			n := min(random.IntN(most), len(queues[i]))
			inputs[i].Add(queues[i][:n]...)
			queues[i] = queues[i][n:]
		}
		require.NoError(t, []func() error{h.Tick, h.Tick, h.Tick, h.CrashBeforeCommit, h.Stop}[random.IntN(5)]())
	}
	require.NoError(t, h.Tick())
	for _, in := range inputs {
		in.Add(event{At: 20 * lastEvent}) // which outlasts every TTL
	}
	require.NoError(t, h.Tick())
	return slices.Concat(out.Records()...), all
}
