package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/connector/storeurl"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
	"github.com/weirstream/weir/window"
)

// A meteredStore is a store under a job name of its own, with a count of the
// bytes that are written to it.
type meteredStore struct {
	state.Store
	job   string
	bytes atomic.Int64
}

func (s *meteredStore) Put(ctx context.Context, _, name string, data []byte) error {
	s.bytes.Add(int64(len(data)))
	return s.Store.Put(ctx, s.job, name, data)
}

func (s *meteredStore) Swap(ctx context.Context, _ string, swap state.Swap) error {
	s.bytes.Add(int64(len(swap.New)))
	return s.Store.Swap(ctx, s.job, swap)
}

func (s *meteredStore) Get(ctx context.Context, _, name string) ([]byte, error) {
	return s.Store.Get(ctx, s.job, name)
}

func (s *meteredStore) Head(ctx context.Context, _ string) ([]byte, error) {
	return s.Store.Head(ctx, s.job)
}

func (s *meteredStore) List(ctx context.Context, _ string) ([]string, error) {
	return s.Store.List(ctx, s.job)
}

// A draw is n keys: those from First on, or if Among is set, random ones below it.
type draw struct{ First, Among, N int }

func keyOf(i int) string { return "user-" + strconv.Itoa(i) }

func (d draw) appendKeys(keys []string) []string {
	for i := range d.N {
		if d.Among > 0 {
			i = rand.N(d.Among)
		}
		keys = append(keys, keyOf(d.First+i))
	}
	return keys
}

// A keyedJob runs a pipeline of counts.
type keyedJob struct {
	*streamtest.Harness
	b     *testing.B
	in    *streamtest.Input[draw]
	store *meteredStore
}

func inRedis(b *testing.B) state.Store {
	store, err := storeurl.Open(testserver.Redis(b))
	require.NoError(b, err)
	return store
}

func keepTotals(s counts) counts { return s.RunningReduceByKey("totals", stream.Sum).Keyed }

func newKeyedJob(b *testing.B, store state.Store, pipeline func(counts) counts) keyedJob {
	j := keyedJob{b: b, store: &meteredStore{Store: store, job: testserver.Name()}}
	j.Harness = streamtest.New(stream.Config{Checkpoint: j.store})
	j.in = j.Input[draw]()
	j.Deploy(func(job *stream.Job) {
		keys := job.Read("in", j.in).FlatMapAppend(func(keys []string, d draw) []string { return d.appendKeys(keys) })
		pipeline(keys.MapToPair(one)).Count().ForEachBatch(func(context.Context, stream.Batch[int]) error { return nil })
	})
	b.Cleanup(j.Crash)
	return j
}

func (j keyedJob) tick(draws ...draw) {
	for _, d := range draws {
		j.in.Add(d)
	}
	require.NoError(j.b, j.Tick())
}

func runningTotals(b *testing.B, keys int) keyedJob {
	j := newKeyedJob(b, inRedis(b), keepTotals)
	for first := 0; first < keys; first += 10_000 {
		j.in.Add(draw{First: first, N: 10_000})
		if first%1_000_000 == 0 {
			j.tick()
		}
	}
	j.tick()
	return j
}

func (j keyedJob) timeTicks(d draw) {
	var written []int64
	for j.b.Loop() {
		j.store.bytes.Store(0)
		j.tick(d)
		written = append(written, j.store.bytes.Load())
	}
	var total int64
	for _, n := range written {
		total += n
	}
	slices.Sort(written)
	j.b.ReportMetric(float64(written[len(written)/2]), "median-stored-B")
	j.b.ReportMetric(float64(total)/float64(len(written)), "mean-stored-B") // with merges and snapshots
}

// BenchmarkTouch times a batch that changes 1,000 keys of a state, with its commit.
func BenchmarkTouch(b *testing.B) {
	for _, keys := range []int{10_000, 10_000_000} {
		b.Run(fmt.Sprint(keys, " keys"), func(b *testing.B) { runningTotals(b, keys).timeTicks(draw{Among: keys, N: 1000}) })
	}
}

// BenchmarkSlide times a slide of a window whose panes all have the same 1,000 keys.
func BenchmarkSlide(b *testing.B) {
	for _, panes := range []int{10, 3600} {
		b.Run(fmt.Sprint(panes, " panes"), func(b *testing.B) {
			spec := window.Sliding(time.Duration(panes)*time.Second, time.Second)
			j := newKeyedJob(b, inRedis(b), func(s counts) counts { return s.ReduceByKeyAndWindow("w", stream.Sum, spec) })
			for range panes {
				j.tick(draw{N: 1000})
			}
			j.timeTicks(draw{N: 1000})
		})
	}
}

const manyKeys = 10_000_000

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkRestore times a start and first batch with ten million keys. It also
// reports the heap that they take at rest, as they grew and once later batches have loaded them.
func BenchmarkRestore(b *testing.B) {
	before := liveHeap()
	j := runningTotals(b, manyKeys)
	atRest := func() float64 {
		for range 200 {
			j.tick()
		}
		return (liveHeap() - before) / manyKeys
	}
	grown := atRest()
	for b.Loop() {
		j.Crash()
		j.tick()
	}
	b.ReportMetric(grown, "grown-B/key")
	b.ReportMetric(atRest(), "restored-B/key")
}

// BenchmarkFillAMap is what a restore is compared with. Its keys are ready made.
func BenchmarkFillAMap(b *testing.B) {
	keys := draw{N: manyKeys}.appendKeys(nil)
	for b.Loop() {
		totals := make(map[string]int, len(keys))
		for i, key := range keys {
			totals[key] = i
		}
	}
}
