package stream_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

// The property test builds each random chain twice: from operators, and as
// plain loops over every batch at once.

type (
	reading  = stream.Pair[string, float64]
	readings = stream.Keyed[string, float64]
)

// A history is what a stream holds at each tick from 1, if the tick is a
// multiple of its period.
type history struct {
	period  int
	batches [][]reading
}

func (h history) each(f func(tick int, batch []reading) []reading) history {
	next := history{h.period, make([][]reading, len(h.batches))}
	for tick := h.period; tick <= len(h.batches); tick += h.period {
		next.batches[tick-1] = f(tick, h.batches[tick-1])
	}
	return next
}

func (h history) window(length, slide int) history {
	return history{slide, h.batches}.each(func(tick int, _ []reading) []reading {
		return slices.Concat(h.batches[max(tick-length, 0):tick]...)
	})
}

func sums(_ int, batch []reading) []reading { return addTo(map[string]float64{}, batch) }

func addTo(totals map[string]float64, batch []reading) []reading {
	for _, r := range batch {
		totals[r.Key] += r.Value
	}
	return pairsOf(totals)
}

func pairsOf(m map[string]float64) (pairs []reading) {
	for key, value := range m {
		pairs = append(pairs, reading{key, value})
	}
	return pairs
}

func hasKey(batch []reading, key string) bool {
	return slices.ContainsFunc(batch, func(r reading) bool { return r.Key == key })
}

// A link is one step of a chain, in both forms.
type link struct {
	name     string
	operator func(s readings, name string) readings
	model    func(history) history
}

func perBatch(f func(int, []reading) []reading) func(history) history {
	return func(h history) history { return h.each(f) }
}

func randomLink(random *rand.Rand, period int) link {
	length, slide := period*(1+random.IntN(4)), period*(1+random.IntN(3))
	spec, ttl, n := seconds(length, slide), seconds(length, 0).Length, 1+random.IntN(4)
	rekey := func(r reading) (string, float64) { return r.Key[:len(r.Key)/2] + "k", r.Value }
	links := []link{
		{"MapToPair", func(s readings, _ string) readings { return s.MapToPair(rekey) }, perBatch(func(_ int, batch []reading) (out []reading) {
			for _, r := range batch {
				r.Key, r.Value = rekey(r)
				out = append(out, r)
			}
			return out
		})},
		{"ReduceByKey", func(s readings, _ string) readings { return s.ReduceByKey(stream.Sum) }, perBatch(sums)},
		{"TopN", func(s readings, _ string) readings { return s.TopN(n, stream.ByValue) }, perBatch(func(_ int, batch []reading) []reading {
			return slices.SortedFunc(slices.Values(batch), func(a, b reading) int {
				return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Key, b.Key))
			})[:min(n, len(batch))]
		})},
		{"Join", func(s readings, _ string) readings { return s.Join(s.ReduceByKey(stream.Sum), minus) }, perBatch(func(tick int, batch []reading) (out []reading) {
			for _, sum := range sums(tick, batch) {
				for _, r := range batch {
					if r.Key == sum.Key {
						out = append(out, reading{r.Key, r.Value - sum.Value})
					}
				}
			}
			return out
		})},
		{fmt.Sprint("Window ", spec), func(s readings, name string) readings { return s.Window(name, spec) },
			func(h history) history { return h.window(length, slide) }},
		{fmt.Sprint("ReduceByKeyAndWindow ", spec), func(s readings, name string) readings { return s.ReduceByKeyAndWindow(name, stream.Sum, spec) },
			func(h history) history { return h.window(length, slide).each(sums) }},
		{fmt.Sprint("Union with a window of ", length), func(s readings, name string) readings {
			return s.Union(s.ReduceByKeyAndWindow(name, stream.Sum, seconds(length, period)))
		}, func(h history) history {
			windows := h.window(length, period).each(sums)
			return h.each(func(tick int, batch []reading) []reading { return slices.Concat(batch, windows.batches[tick-1]) })
		}},
		{"UpdateStateByKey", func(s readings, name string) readings { return s.UpdateStateByKey(name, addOrLeave).Keyed }, func(h history) history {
			totals := map[string]float64{}
			return h.each(func(_ int, batch []reading) []reading {
				maps.DeleteFunc(totals, func(key string, total float64) bool { return !hasKey(batch, key) && !(total < 4) })
				return addTo(totals, batch)
			})
		}},
		{fmt.Sprint("RunningReduceByKey with a TTL of ", ttl), func(s readings, name string) readings {
			totals := s.RunningReduceByKey(name, stream.Sum).WithTTL(ttl)
			return totals.Union(totals.Expired())
		}, func(h history) history {
			totals, touched := map[string]float64{}, map[string]int{}
			return h.each(func(tick int, batch []reading) (out []reading) {
				for _, total := range addTo(totals, batch) {
					if hasKey(batch, total.Key) {
						touched[total.Key], out = tick, append(out, total)
					} else if tick >= touched[total.Key]+length {
						delete(totals, total.Key)
						out = append(out, total)
					}
				}
				return out
			})
		}},
		{fmt.Sprint("Dedupe with a TTL of ", ttl), func(s readings, name string) readings {
			return stream.AsKeyed(s.Dedupe(name, reading.String, ttl))
		}, func(h history) history {
			seen := map[string]int{}
			return h.each(func(tick int, batch []reading) (out []reading) {
				for _, r := range batch {
					if at := seen[r.String()]; at == 0 || tick > at+length {
						seen[r.String()], out = tick, append(out, r)
					}
				}
				return out
			})
		}},
	}
	return links[random.IntN(len(links))]
}

func minus(a, b float64) float64 { return a - b }

func addOrLeave(values []float64, total float64, _ bool) (float64, bool) {
	for _, v := range values {
		total += v
	}
	return total, len(values) > 0 || total < 4
}

// Values are quarters, so that sums are exact in any order, or now and then NaN.
func randomInput(random *rand.Rand) history {
	h := history{1, make([][]reading, 24)}
	for i := range h.batches {
		for range random.IntN(3) * random.IntN(6) {
			r := reading{strings.Repeat(string('a'+random.Int32N(3)), 1+8*random.IntN(3)), float64(1+random.IntN(12)) / 4}
			if random.IntN(60) == 0 {
				r.Value = math.NaN()
			}
			h.batches[i] = append(h.batches[i], r)
		}
	}
	return h
}

func TestRandomChainsMatchANaiveModel(t *testing.T) {
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		input := randomInput(random)
		want, chain, names := input, []link{}, []string{}
		for range 1 + random.IntN(4) {
			next := randomLink(random, want.period)
			want, chain, names = next.model(want), append(chain, next), append(names, next.name)
		}
		got := runChain(t, random, shardsFor(seed), chain, input)
		require.Equal(t, describe(want.emitted()), describe(got), "seed %d: %q", seed, names)
	}
}

// runChain crashes the job now and then, between batches and in them.
func runChain(t *testing.T, random *rand.Rand, shards int, chain []link, input history) [][]reading {
	h, out := streamtest.New(stream.Config{Workers: 1 + random.IntN(4), StateLimit: someLimit(random)}), new(streamtest.Output[reading])
	defer h.Crash()
	h.Shard(shards)
	inputs := newPartitioned[reading](h, shards)
	h.Deploy(func(job *stream.Job) {
		s := stream.AsKeyed(inputs.read(job, "in"))
		for i, l := range chain {
			s = l.operator(s, fmt.Sprint(i))
		}
		s.Write("out", out)
	})
	ticks := []func(*streamtest.Harness) error{(*streamtest.Harness).Tick, (*streamtest.Harness).Tick, tickAndCrash, (*streamtest.Harness).CrashBeforeCommit}
	for _, batch := range input.batches {
		blocks := slices.Collect(slices.Chunk(batch, 3))
		for i, block := range blocks {
			inputs[i*len(inputs)/len(blocks)].Add(block...)
		}
		require.NoError(t, ticks[random.IntN(len(ticks))](h))
	}
	return out.Records()
}

func (h history) emitted() (batches [][]reading) {
	h.each(func(_ int, batch []reading) []reading {
		batches = append(batches, batch)
		return nil
	})
	return batches
}

// describe puts batches in a form in which order is gone and NaN equals itself.
func describe[T any](batches [][]T) (text []string) {
	for _, batch := range batches {
		var records []string
		for _, record := range batch {
			records = append(records, fmt.Sprint(record))
		}
		slices.Sort(records)
		text = append(text, strings.Join(records, " "))
	}
	return text
}
