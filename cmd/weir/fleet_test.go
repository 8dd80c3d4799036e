package main

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
	"github.com/weirstream/weir/window"
)

// A fleet is a site whose job has every kind of state, and may run as shards.
type fleet struct {
	*site
	harness *streamtest.Harness
	store   *struct{ state.Store }
	inputs  []*streamtest.Input[total]
	book    book
	ticks   int
}

func newFleet(t *testing.T, shards int) *fleet {
	return newSite(t).fleet(shards, stream.Config{Savepoints: -1})
}

func (s *site) fleet(shards int, config stream.Config) *fleet {
	f := &fleet{site: s, store: &struct{ state.Store }{}, book: book{ledgers: map[string][]byte{}}}
	f.env["WEIR_JOB"], config.Checkpoint = "test", f.store
	f.moveTo(s.TempDir())
	f.harness = streamtest.New(config)
	f.inputs = append(f.inputs, f.harness.Input[total](), f.harness.Input[total]())
	f.harness.Shard(shards)
	f.harness.Deploy(f.build)
	s.Cleanup(f.harness.Crash)
	return f
}

func (f *fleet) moveTo(folder string) {
	f.env["WEIR_CHECKPOINT"], f.store.Store = folder, state.Dir(folder)
}

func (f *fleet) build(job *stream.Job) {
	records := job.Read("a", f.inputs[0]).Union(job.Read("b", f.inputs[1]))
	keyed, spec := stream.AsKeyed(records), window.Sliding(4*time.Second, time.Second)
	keyed.RunningReduceByKey("totals", stream.Sum).Write("book", &f.book)
	keyed.ReduceByKey(stream.Sum).MapWithState("seen", func(key string, n int, s *stream.State[int]) total {
		sum, _ := s.Get()
		s.Set(sum + n)
		s.SetTimer(s.Time().Add(2 * time.Second))
		return total{Key: key, Value: sum + n}
	}).WithTTL(4 * time.Second).OnTimer(func(key string, s *stream.State[int]) total {
		sum, _ := s.Get()
		return total{Key: key, Value: -sum}
	}).ForEachBatch(f.book.page("seen"))
	keyed.ReduceByKeyAndWindow("sums", stream.Sum, spec).ForEachBatch(f.book.page("sums"))
	records.Window("recent", spec).ForEachBatch(f.book.page("recent"))
	timely, late := records.EventTime("time", func(r total) time.Time { return time.Unix(int64(r.Value), 0) }, stream.Waiting{Lateness: 2 * time.Second})
	late.ForEachBatch(f.book.page("late"))
	stream.AsKeyed(timely).ReduceByKeyAndWindow("by-event", stream.Sum, spec).ForEachBatch(f.book.page("by-event"))
	stream.AsKeyed(timely).ReduceByKeyAndSession("visits", stream.Sum, window.Session(2*time.Second)).Map(func(r window.Result[string, int]) total {
		return total{Key: r.Key, Value: r.Value}
	}).ForEachBatch(f.book.page("visits"))
	stream.AsKeyed(timely).JoinWithin("pairs", stream.AsKeyed(timely), 2*time.Second, stream.Sum).ForEachBatch(f.book.page("pairs"))
}

// feed adds the next tick's records, whose keys come and go.
func (f *fleet) feed() {
	f.ticks++
	for i, in := range f.inputs {
		in.Add(total{Key: "always", Value: f.ticks}, total{Key: fmt.Sprint("k", f.ticks%3+i), Value: f.ticks}, total{Key: fmt.Sprint("rare", f.ticks%7), Value: f.ticks - i})
	}
}

// run makes some batches, and ends the job between two.
func (f *fleet) run(ticks int) {
	f.Helper()
	for range ticks {
		f.feed()
		require.NoError(f, f.harness.Tick())
	}
	f.harness.Crash()
}

func (f *fleet) crashInBatch() {
	f.feed()
	require.NoError(f, f.harness.CrashBeforeCommit())
}

func (f *fleet) reshard(shards int) result {
	f.Helper()
	f.harness.Shard(shards)
	return f.weir(fmt.Sprint("reshard --execute --shards ", shards))
}

// always returns the total of the key that is in every batch.
func (f *fleet) always(flags ...string) int {
	f.Helper()
	return int(f.decode[[]object]("state get totals always", flags...)[0]["value"].(float64))
}

// sumTo returns what always does after some ticks.
func sumTo(ticks int) int { return ticks * (ticks + 1) }

func (f *fleet) savepoints() (names []string) {
	for _, p := range f.decode[[]object]("savepoint list") {
		names = append(names, p["name"].(string))
	}
	return names
}

func (f *fleet) deleteSavepoints() {
	for _, name := range f.savepoints() {
		f.weir("savepoint delete --execute", name)
	}
}

func (f *fleet) blobs(job string) []string {
	names, err := f.store.List(f.Context(), job)
	require.NoError(f, err)
	return slices.DeleteFunc(names, func(name string) bool { return name == "started" })
}

// requireOnlyNeededBlobs checks that the root and each shard have just the blobs that their manifests
// and savepoints refer to.
func (s *site) requireOnlyNeededBlobs() {
	s.Helper()
	ctx, store := s.Context(), state.Dir(s.env["WEIR_CHECKPOINT"])
	names, err := store.Jobs(ctx)
	require.NoError(s, err)
	for _, name := range names {
		c, err := checkpoint.Open(ctx, store, name, s.config.Logger)
		require.NoError(s, err)
		m := c.Manifest()
		needed := m.Segments()
		for _, p := range m.Savepoints {
			saved, err := c.Saved(ctx, p)
			require.NoError(s, err)
			maps.Copy(needed, saved.Segments())
		}
		listed, err := store.List(ctx, name)
		require.NoError(s, err)
		listed = slices.DeleteFunc(listed, func(blob string) bool { return blob == "started" })
		require.ElementsMatch(s, segment.Blobs(slices.Collect(maps.Values(needed))), listed, name)
	}
}

func (f *fleet) folder(shard int) string {
	return filepath.Join(f.env["WEIR_CHECKPOINT"], fmt.Sprint("test%2Fshard-", shard))
}

func (f *fleet) lose(shard int) {
	require.DirExists(f, f.folder(shard))
	require.NoError(f, os.RemoveAll(f.folder(shard)))
}

// take makes the test the owner of a shard's checkpoint.
func (f *fleet) take(shard int, lease time.Duration) *checkpoint.Checkpoint {
	c := checkpoint.New(f.store, fmt.Sprint("test/shard-", shard), f.config.Logger)
	require.NoError(f, c.Seize(f.Context(), lease))
	return c
}

// claims are those of the code that last ran.
func (f *fleet) claims() checkpoint.Claims {
	claims := checkpoint.Claims{Layouts: map[string]checkpoint.Layout{}, Spans: map[string]time.Duration{}}
	for name, e := range f.take(0, 0).Manifest().Entries {
		claims.Layouts[name] = e.Layout
		if e.Span != nil {
			claims.Spans[name] = *e.Span
		}
	}
	return claims
}

// A book is a transactional sink, and has the output of the other sinks too.
type book struct {
	mu      sync.Mutex
	ledgers map[string][]byte
	lines   []string
}

func (b *book) page(name string) func(context.Context, stream.Batch[total]) error {
	return func(_ context.Context, batch stream.Batch[total]) error {
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, r := range batch.Records {
			b.lines = append(b.lines, fmt.Sprint(name, " ", batch.Time.Unix(), r))
		}
		return nil
	}
}

func (b *book) Ledger(_ context.Context, key string) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.ledgers[key], nil
}

func (b *book) SwapLedger(_ context.Context, swap stream.LedgerSwap) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !bytes.Equal(b.ledgers[swap.Key], swap.Old) {
		return stream.ErrLedgerConflict
	}
	b.ledgers[swap.Key] = swap.New
	return nil
}

func (b *book) Write(ctx context.Context, batch stream.Batch[total]) error {
	if err := b.SwapLedger(ctx, batch.Ledger); err != nil {
		return err
	}
	return b.page("totals")(ctx, batch)
}

func (b *book) sorted() []string { return slices.Sorted(slices.Values(b.lines)) }

func (b *book) pages() []string {
	names := map[string]bool{}
	for _, line := range b.lines {
		names[strings.Fields(line)[0]] = true
	}
	return slices.Sorted(maps.Keys(names))
}
