package stream_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

// A sparkCase is a pipeline, its input, and what Spark emitted.
type sparkCase struct {
	Name   string
	Inputs [][][]string // by stream and batch
	Ops    []op
	Want   []emission
}

type op struct {
	Op, Fn           string
	N, Length, Slide int
	Inverse, Filter  bool
	Initial          map[string]int
	Other            []op // applied to the second input
}

// An emission has its records as text, sorted unless the last op is topN.
type emission struct {
	Batch   int
	Records []string
}

func TestSparkConformance(t *testing.T) {
	for _, c := range sparkCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			for _, workers := range []int{1, 4} {
				c.check(t, stream.Config{Workers: workers}, 0)
			}
			c.check(t, stream.Config{Workers: 2}, 3)
			c.check(t, stream.Config{Workers: 2, StateLimit: 1}, 0)
		})
	}
}

func sparkCases(t *testing.T) (all []sparkCase) {
	file, err := os.Open(cmp.Or(os.Getenv("SPARK_CASES"), "testdata/spark-cases.jsonl"))
	require.NoError(t, err)
	defer file.Close()
	cases := json.NewDecoder(file)
	cases.DisallowUnknownFields()
	for cases.More() {
		var c sparkCase
		require.NoError(t, cases.Decode(&c))
		all = append(all, c)
	}
	require.NotEmpty(t, all)
	return all
}

func (c sparkCase) check(t *testing.T, config stream.Config, shards int) {
	assert.Equal(t, c.Want, c.run(t, config, shards, (*streamtest.Harness).Tick), "%d workers, %d shards", config.Workers, shards)
	assert.Equal(t, c.Want, c.run(t, config, shards, tickAndCrash), "%d workers, %d shards, restarted after every batch", config.Workers, shards)
}

func tickAndCrash(h *streamtest.Harness) error {
	defer h.Crash()
	return h.Tick()
}

// run deals each stream's lines out to a partition for each shard.
func (c sparkCase) run(t *testing.T, config stream.Config, shards int, tick func(*streamtest.Harness) error) []emission {
	h, out := streamtest.New(config), new(streamtest.Output[string])
	defer h.Crash()
	h.Shard(shards)
	inputs := []partitioned[string]{newPartitioned[string](h, shards), newPartitioned[string](h, shards)}
	h.Deploy(func(job *stream.Job) {
		b := builder{t: t, second: inputs[1].read(job, "second")}
		if len(c.Inputs) == 1 {
			b.second.Count()
		}
		b.chain(inputs[0].read(job, "first"), c.Ops).text().Write("out", out)
	})
	for batch := range c.Inputs[0] {
		for i, input := range c.Inputs {
			for n, line := range input[batch] {
				inputs[i][(batch+n)%len(inputs[i])].Add(line)
			}
		}
		require.NoError(t, tick(h))
	}
	emitted := []emission{}
	for _, batch := range out.Batches() {
		emitted = append(emitted, newEmission(int(batch.Time.Unix()), batch.Records, c.Ops))
	}
	return emitted
}

func newEmission(batch int, records []string, ops []op) emission {
	records = append([]string{}, records...)
	if len(ops) == 0 || ops[len(ops)-1].Op != "topN" {
		slices.Sort(records)
	}
	return emission{batch, records}
}

// A flow is a stream of either strings or pairs.
type flow struct {
	isPairs bool
	strings lines
	pairs   counts
}

func ofStrings(s lines) flow { return flow{strings: s} }
func ofPairs(s counts) flow  { return flow{isPairs: true, pairs: s} }

func (f flow) text() lines {
	if f.isPairs {
		return f.pairs.Map(format)
	}
	return f.strings
}

func format[V any](p stream.Pair[string, V]) string { return fmt.Sprintf("%s=%v", p.Key, p.Value) }

func list(values []int) string {
	return strings.ReplaceAll(fmt.Sprint(slices.Sorted(slices.Values(values))), " ", ",")
}

func formatGroup(p stream.Pair[string, []int]) string { return p.Key + "=" + list(p.Value) }

func keyedAs(key string) func(int) (string, int) { return func(n int) (string, int) { return key, n } }

// A builder makes ops out of Weir's operators.
type builder struct {
	t      *testing.T
	second lines
	names  int
}

func (b *builder) name() string {
	b.names++
	return fmt.Sprint("op", b.names)
}

func (b *builder) chain(in lines, ops []op) flow {
	f := ofStrings(in)
	for _, o := range ops {
		switch {
		case o.Op == "union" || o.Op == "cogroup" || strings.HasSuffix(strings.ToLower(o.Op), "join"):
			f = b.twoStreams(o, f, b.chain(b.second, o.Other))
		case f.isPairs:
			f = b.onPairs(o, f.pairs)
		default:
			f = b.onStrings(o, f.strings)
		}
	}
	return f
}

func (b *builder) onStrings(o op, s lines) flow {
	switch spec := seconds(o.Length, o.Slide); o.Op {
	case "flatMap":
		return ofStrings(s.FlatMap(splitAtSpaces))
	case "map":
		return ofStrings(s.Map(mapFns[o.Fn]))
	case "filter":
		return ofStrings(s.Filter(func(line string) bool { return len(line) >= o.N }))
	case "mapToPair":
		return ofPairs(s.MapToPair(pairFns[o.Fn]))
	case "count":
		return ofPairs(s.Count().MapToPair(keyedAs("count")))
	case "countByValue":
		return ofPairs(stream.CountByValue(s))
	case "window":
		return ofStrings(s.Window(b.name(), spec))
	case "countByValueAndWindow":
		return ofPairs(stream.CountByValueAndWindow(s, b.name(), spec))
	case "countByWindow": // Spark has no record before its first data
		counted := s.CountByWindow(b.name(), spec).MapToPair(keyedAs("count"))
		return ofPairs(b.keepZeros(counted.Filter(notZero)))
	}
	b.t.Fatalf("op %q does not apply to strings", o.Op)
	return flow{}
}

func notZero(p count) bool { return p.Value != 0 }

// keepZeros does what Spark's inverse function does: a key that has left the
// window stays, at 0.
func (b *builder) keepZeros(s counts) counts {
	return s.UpdateStateByKey(b.name(), func(values []int, _ int, _ bool) (int, bool) { return addUp(values, 0, false) }).Keyed
}

func (b *builder) onPairs(o op, s counts) flow {
	reduce := reduceFns[o.Fn]
	switch spec := seconds(o.Length, o.Slide); o.Op {
	case "format":
		return ofStrings(s.Map(format))
	case "filterValues":
		return ofPairs(s.Filter(func(p count) bool { return p.Value >= o.N }))
	case "mapValues":
		return ofPairs(s.MapValues(func(v int) int { return valueFns[o.Fn](v, o.N) }))
	case "flatMapValues":
		return ofPairs(s.FlatMapValues(noneOneOrTwo))
	case "reduce":
		return ofPairs(s.Values().Reduce(reduce).MapToPair(keyedAs("all")))
	case "reduceByKey":
		return ofPairs(s.ReduceByKey(reduce))
	case "groupByKey":
		return ofStrings(s.GroupByKey().Map(formatGroup))
	case "combineByKey":
		return ofStrings(s.CombineByKey(newMean, mean.add, mean.merge).Map(format))
	case "topN":
		return ofPairs(s.TopN(o.N, stream.ByValue))
	case "updateStateByKey":
		return ofPairs(s.UpdateStateByKey(b.name(), updateFns[o.Fn]).WithInitial(o.Initial).Keyed)
	case "mapWithState":
		return ofPairs(stream.AsKeyed(b.mapWithState(o, s).Stream))
	case "stateSnapshots":
		return ofPairs(b.mapWithState(o, s).StateSnapshots())
	case "window":
		return ofPairs(s.Window(b.name(), spec))
	case "groupByKeyAndWindow":
		return ofStrings(s.GroupByKeyAndWindow(b.name(), spec).Map(formatGroup))
	case "reduceByWindow":
		return ofPairs(b.invert(o, s.Values().ReduceByWindow(b.name(), reduce, spec).MapToPair(keyedAs("all"))))
	case "reduceByKeyAndWindow":
		return ofPairs(b.invert(o, s.ReduceByKeyAndWindow(b.name(), reduce, spec)))
	}
	b.t.Fatalf("op %q does not apply to pairs", o.Op)
	return flow{}
}

func (b *builder) invert(o op, s counts) counts {
	switch {
	case o.Filter:
		return s.Filter(notZero)
	case o.Inverse:
		return b.keepZeros(s)
	}
	return s
}

func (b *builder) mapWithState(o op, s counts) stream.Mapped[string, int, count] {
	return s.MapWithState(b.name(), func(key string, value int, state *stream.State[int]) count {
		total, _ := state.Get()
		total += value
		if o.Fn == "below5" && total >= 5 {
			state.Remove()
		} else {
			state.Set(total)
		}
		return count{key, total}
	}).WithInitial(o.Initial)
}

func (b *builder) twoStreams(o op, left, right flow) flow {
	var joined stream.Keyed[string, string]
	switch l, r := left.pairs, right.pairs; o.Op {
	case "union":
		if left.isPairs {
			return ofPairs(l.Union(r))
		}
		return ofStrings(left.strings.Union(right.strings))
	case "join":
		joined = l.Join(r, func(v, w int) string { return both(v, true, w, true) })
	case "leftOuterJoin":
		joined = l.LeftOuterJoin(r, func(v, w int, hasW bool) string { return both(v, true, w, hasW) })
	case "rightOuterJoin":
		joined = l.RightOuterJoin(r, func(v int, hasV bool, w int) string { return both(v, hasV, w, true) })
	case "fullOuterJoin":
		joined = l.FullOuterJoin(r, both)
	case "cogroup":
		joined = l.CoGroup(r, bothLists)
	default:
		b.t.Fatalf("op %q is unknown", o.Op)
	}
	return ofStrings(joined.Map(format))
}
