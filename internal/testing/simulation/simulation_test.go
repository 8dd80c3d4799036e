package simulation

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint/admin"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/window"
)

var (
	schedules = flag.Int("schedules", 1500, "how many seeded schedules each scenario gets")
	firstSeed = flag.Int("seed", 0, "the seed of the first schedule")
)

type count = stream.Pair[string, int]

const (
	windowLength = 3 * interval
	windowSlide  = 2 * interval
	ttl          = interval
)

func one(word string) (string, int) { return word, 1 }

func (p *process) batchJob() *stream.Job {
	job := stream.NewJob("simulated", p.config())
	words := job.Read("in", source{p}).Map(func(r record) string { return r.Word })
	pairs := words.MapToPair(one)
	totals := pairs.RunningReduceByKey("totals", stream.Sum).StateSnapshots().Sort(stream.ByKey)
	spec := window.Sliding(windowLength, windowSlide)

	totals.Write("totals out", p.sink("totals"))
	pairs.ReduceByKeyAndWindow("window", stream.Sum, spec).Sort(stream.ByKey).Write("window out", p.sink("window"))
	stream.CountByValue(words.Dedupe("seen", strings.Clone, ttl).Window("fresh", spec)).Sort(stream.ByKey).Write("fresh out", p.sink("fresh"))
	totals.ForEachBatch(p.writePlain)
	return job
}

// A scenario is a job, and the check of what it leaves in a world.
type scenario struct {
	job    func(*process) *stream.Job
	verify func(*world)
}

var onBatchTime = scenario{(*process).batchJob, (*world).verify}

func eachScenario(t *testing.T, test func(*testing.T, scenario)) {
	t.Parallel()
	for name, s := range map[string]scenario{"batch time": onBatchTime, "event time": onEventTime(t)} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t, s) })
	}
}

// simulate runs the job to its end through a schedule's faults.
func (s scenario) simulate(t *testing.T, w *world) (err error) {
	synctest.Test(t, func(*testing.T) {
		w.run(s.job)
		s.verify(w)
		w.verifySavepoints()
		err = errors.Join(w.problems...)
	})
	return err
}

// verify works out, from the ranges and times of the batches that one sink got,
// what an undisturbed run would have given every sink.
func (w *world) verify() {
	var all, fresh []timed
	positions, seen := map[string]int64{}, map[string]time.Time{}
	batches := w.sinks["totals"].batches
	for i, batch := range batches {
		if batch.ID != int64(i+1) || i > 0 && batch.Time.Before(batches[i-1].Time) {
			w.complain("batch %d at %v is number %d in the sink", batch.ID, batch.Time, i+1)
		}
		for _, r := range batch.Ranges["in"] {
			if r.From.Offset != positions[r.Partition] {
				w.complain("batch %d reads %v, after offset %d", batch.ID, r, positions[r.Partition])
			}
			positions[r.Partition] = r.Until.Offset
			for _, record := range recordsIn(r) {
				word := record.Word
				all = append(all, timed{word, batch.Time})
				if seen[word].IsZero() {
					seen[word], fresh = batch.Time, append(fresh, timed{word, batch.Time})
				}
			}
		}
		maps.DeleteFunc(seen, func(_ string, at time.Time) bool { return !batch.Early && !batch.CatchUp && batch.Time.Sub(at) >= ttl })
		want := tally(all, time.Time{}, batch.Time)
		w.expect("totals", batch, want)
		if !slices.Equal(w.plain[batch.ID], want) {
			w.complain("the plain sink has %v for batch %d, not %v", w.plain[batch.ID], batch.ID, want)
		}
	}
	if len(all) != len(partitions)*perPartition {
		w.complain("%d records were counted", len(all))
		return
	}
	w.verifyWindows("window", all)
	w.verifyWindows("fresh", fresh)
}

// verifyWindows expects each window that has records once, and no window twice.
func (w *world) verifyWindows(name string, words []timed) {
	emitted := map[int64]int{}
	for _, batch := range w.sinks[name].batches {
		emitted[batch.Time.UnixNano()]++
		w.expect(name, batch, tally(words, batch.Time.Add(-windowLength), batch.Time))
	}
	for end := w.began; end.Before(time.Now()); end = end.Add(windowSlide) {
		if n := emitted[end.UnixNano()]; n > 1 || n == 0 && tally(words, end.Add(-windowLength), end) != nil {
			w.complain("%s: the window that ends at %v was emitted %d times", name, end, n)
		}
	}
}

// verifySavepoints expects every savepoint to be whole.
func (w *world) verifySavepoints() {
	ctx := context.Background()
	c, err := admin.OpenJob(ctx, &w.store, "simulated", slog.Default())
	if err != nil || len(c.Manifest().Savepoints) == 0 {
		w.complain("there are no savepoints: %v", err)
		return
	}
	for _, p := range c.Manifest().Savepoints {
		if _, err := c.Edit().Rewind(ctx, p); err != nil {
			w.complain("%v", err)
		}
	}
}

func (w *world) expect(name string, batch stream.Batch[count], want []count) {
	if !slices.Equal(batch.Records, want) {
		w.complain("%s: batch %d has %v, not %v", name, batch.ID, batch.Records, want)
	}
}

type timed struct {
	word string
	at   time.Time
}

func tally(words []timed, after, until time.Time) (counts []count) {
	byWord := map[string]int{}
	for _, w := range words {
		if w.at.After(after) && !w.at.After(until) {
			byWord[w.word]++
		}
	}
	for _, word := range slices.Sorted(maps.Keys(byWord)) {
		counts = append(counts, count{Key: word, Value: byWord[word]})
	}
	return counts
}

func (s scenario) undisturbedCalls(t *testing.T) int {
	w := new(world)
	require.NoError(t, s.simulate(t, w))
	return len(w.calls)
}

// The heap is tiny and each run makes much garbage, so collecting less often saves a
// fifth of the time.
func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	m.Run()
}

// stride makes -short take a sample.
func stride() int {
	if testing.Short() {
		return 19
	}
	return 1
}

func TestEachCallFailsInTurn(t *testing.T) { eachScenario(t, failEachCall) }

func failEachCall(t *testing.T, s scenario) {
	calls, met := s.undisturbedCalls(t), 0
	for call := stride(); call <= calls; call += stride() {
		for f := none + 1; f < faults; f++ {
			w := &world{schedule: schedule{call: f}, seed: 3 * call}
			require.NoError(t, s.simulate(t, w), w)
			met += w.met
		}
	}
	t.Logf("%d calls, %d faults", calls, met)
	assert.Greater(t, met, calls/stride()*int(faults-2))
}

func TestSeededSchedules(t *testing.T) { eachScenario(t, runSeededSchedules) }

func runSeededSchedules(t *testing.T, s scenario) {
	calls, met := s.undisturbedCalls(t), 0
	for _, seed := range seeds(*schedules) {
		w := seeded(seed, calls)
		require.NoError(t, s.simulate(t, w), w)
		met += w.met
	}
	t.Logf("%d schedules, %d faults", len(seeds(*schedules)), met)
}

// seeds returns n seeds, or a sample of them under -short.
func seeds(n int) (seeds []int) {
	for i := 0; i < n; i += stride() {
		seeds = append(seeds, *firstSeed+i)
	}
	return seeds
}

// seeded returns a world with a few faults. They come in bursts, so that they hit
// the recovery from one another.
func seeded(seed, calls int) *world {
	random, w := rand.New(rand.NewPCG(uint64(seed), 0)), &world{schedule: schedule{}, seed: seed}
	for n, call := 2+random.IntN(4), 0; n > 0; n-- {
		call += 1 + random.IntN([]int{4, 30, calls / 2}[random.IntN(3)])
		w.schedule[call] = none + 1 + fault(random.IntN(int(faults-1)))
	}
	return w
}

// A write whose reply is lost is made again, and only the ledger keeps it from
// landing twice. Each sink's check must notice that, at any of its writes.
func TestTheSimulationCatchesASinkThatIgnoresItsLedger(t *testing.T) {
	t.Parallel()
	calm := new(world)
	require.NoError(t, onBatchTime.simulate(t, calm))
	for sink, complaint := range map[string]string{"totals": "in the sink", "window": "was emitted 2 times", "fresh": "was emitted 2 times"} {
		writes := 0
		for i, what := range calm.calls {
			if strings.HasPrefix(what, "writes to "+sink) {
				writes++
				w := &world{schedule: schedule{i + 1: lostReply}, ignoreLedger: true}
				assert.ErrorContains(t, onBatchTime.simulate(t, w), complaint, what)
			}
		}
		assert.Positive(t, writes, sink)
	}
}
