package bench

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
	"github.com/weirstream/weir/window"
)

type (
	count = stream.Pair[string, int]
	mean  struct{ Sum, N int }
	shop  struct {
		City string
		ID   int
	}
)

var recent = window.Sliding(5*time.Second, time.Second)

func addUp(values []int, total int, _ bool) (int, bool) {
	for _, v := range values {
		total += v
	}
	return total, true
}

func mergeMeans(a, b mean) mean { return mean{a.Sum + b.Sum, a.N + b.N} }

func byShop(p count) (shop, mean) { return shop{p.Key, 1}, mean{p.Value, 1} }

type wide [32]int

func widen(n int) wide { return wide{n} }

func addWide(a, b wide) wide {
	for i := range a {
		a[i] += b[i]
	}
	return a
}

func enriched(value, found int, _ bool) int { return value + found }

func lengths(_ context.Context, keys []string) (map[string]int, error) {
	found := make(map[string]int, len(keys))
	for _, key := range keys {
		found[key] = len(key)
	}
	return found, nil
}

func remember(_ string, value int, s *stream.State[int]) int {
	before, _ := s.Get()
	s.Set(value)
	return before
}

// Each operator ends in a Count, so that no sink's cost is in its time.
var operators = []struct {
	name  string
	apply func(counts) stream.Stream[int]
}{
	{"MapValues", func(s counts) stream.Stream[int] { return s.MapValues(func(n int) int { return n + 1 }).Count() }},
	{"MapPartitions", func(s counts) stream.Stream[int] { return s.MapPartitions(slices.Clip[[]count]).Count() }},
	{"Union", func(s counts) stream.Stream[int] { return s.Union(s).Count() }},
	{"ReduceByKey", func(s counts) stream.Stream[int] { return s.ReduceByKey(stream.Sum).Count() }},
	{"ReduceByKey of structs", func(s counts) stream.Stream[int] { return s.MapToPair(byShop).ReduceByKey(mergeMeans).Count() }},
	{"ReduceByKey of wide values", func(s counts) stream.Stream[int] { return s.MapValues(widen).ReduceByKey(addWide).Count() }},
	{"GroupByKey", func(s counts) stream.Stream[int] { return s.GroupByKey().Count() }},
	{"TopN", func(s counts) stream.Stream[int] { return s.TopN(10, stream.ByValue).Count() }},
	{"TopNByKey", func(s counts) stream.Stream[int] { return s.TopNByKey(3, cmp.Compare).Count() }},
	{"Sort", func(s counts) stream.Stream[int] { return s.Sort(stream.ByValue).Count() }},
	{"Join", func(s counts) stream.Stream[int] { return s.Join(s.ReduceByKey(stream.Sum), stream.Sum[int]).Count() }},
	{"Lookup", func(s counts) stream.Stream[int] { return s.Lookup(lengths, stream.LookupLimits{}, enriched).Count() }},
	{"Window", func(s counts) stream.Stream[int] { return s.Window("w", recent).Count() }},
	{"CountByWindow", func(s counts) stream.Stream[int] { return s.CountByWindow("w", recent).Count() }},
	{"ReduceByKeyAndWindow", func(s counts) stream.Stream[int] { return s.ReduceByKeyAndWindow("w", stream.Sum, recent).Count() }},
	{"ReduceByKeyAndWindow of structs", func(s counts) stream.Stream[int] {
		return s.MapToPair(byShop).ReduceByKeyAndWindow("w", mergeMeans, recent).Count()
	}},
	{"UpdateStateByKey", func(s counts) stream.Stream[int] { return s.UpdateStateByKey("s", addUp).Count() }},
	{"RunningReduceByKey", func(s counts) stream.Stream[int] { return s.RunningReduceByKey("s", stream.Sum).Count() }},
	{"MapWithState with a TTL", func(s counts) stream.Stream[int] { return s.MapWithState("s", remember).WithTTL(time.Minute).Count() }},
	{"Dedupe", func(s counts) stream.Stream[int] {
		return s.Dedupe("s", func(p count) string { return p.Key }, time.Minute).Count()
	}},
}

// BenchmarkOperators times a whole batch, with its commit to a store in memory.
func BenchmarkOperators(b *testing.B) {
	for _, size := range []struct {
		name          string
		records, keys int
		key           string
		hot           float64 // the share of one key
	}{
		{"small", 100, 10, "user-%d", 0},
		{"medium", 100_000, 10_000, "user-%d", 0},
		{"large", 1_000_000, 100_000, "user-%d", 0},
		{"long keys", 1_000_000, 100_000, "https://example.com/%080d", 0},
		{"hot key", 1_000_000, 100_000, "user-%d", 0.9},
	} {
		random, batch := rand.New(rand.NewPCG(1, 2)), make([]count, size.records)
		for i := range batch {
			key := random.IntN(size.keys)
			if random.Float64() < size.hot {
				key = 0
			}
			batch[i] = count{Key: fmt.Sprintf(size.key, key), Value: random.IntN(1e6)}
		}
		for _, op := range operators {
			b.Run(size.name+"/"+op.name, func(b *testing.B) { timeBatches(b, batch, op.apply) })
		}
	}
}

func timeBatches(b *testing.B, batch []count, apply func(counts) stream.Stream[int]) {
	h := streamtest.New(stream.Config{})
	defer h.Crash()
	blocks := slices.Collect(slices.Chunk(batch, 10_000))
	in := h.Input[int]() // the numbers of blocks, since an Input keeps all that it is given
	h.Deploy(func(job *stream.Job) {
		pairs := job.Read("in", in).FlatMap(func(block int) []count { return blocks[block] })
		apply(stream.AsKeyed(pairs)).ForEachBatch(func(context.Context, stream.Batch[int]) error { return nil })
	})
	tick := func() {
		for block := range blocks {
			in.Add(block)
		}
		require.NoError(b, h.Tick())
	}
	for range 5 { // to fill the windows
		tick()
	}
	for b.Loop() {
		tick()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(batch)), "ns/record")
}
