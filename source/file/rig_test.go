package file_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"

	"github.com/weirstream/weir/source/file"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

// A rig runs one job again and again in a new folder, and keeps each batch once, as a
// transactional sink would.
type rig struct {
	t      *testing.T
	source *file.Source
	store  *mortalStore
	job    *stream.Job
	cancel context.CancelFunc
	done   chan error // nil while the job is down

	mu      sync.Mutex
	batches map[int64][]string
	losses  int
	log     bytes.Buffer
}

func newRig(t *testing.T, source *file.Source) *rig {
	t.Chdir(t.TempDir())
	return &rig{t: t, source: source, store: &mortalStore{Store: state.Fake()}, batches: map[int64][]string{}}
}

// following runs a test of a rig on synctest's clock, so that its waits take no time.
func following(t *testing.T, source *file.Source, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(newRig(t, source)) })
}

var errKilled = errors.New("killed")

// A mortalStore takes only so many more swaps once it is doomed.
type mortalStore struct {
	state.Store
	doomed atomic.Bool
	left   atomic.Int32
}

func (s *mortalStore) Swap(ctx context.Context, job string, swap state.Swap) error {
	if s.doomed.Load() && s.left.Add(-1) < 0 {
		return stream.Permanent(errKilled)
	}
	return s.Store.Swap(ctx, job, swap)
}

func (r *rig) launch() {
	job := stream.NewJob("test", stream.Config{Checkpoint: r.store, Lease: -1, Savepoints: -1, Logger: slog.New(slog.NewTextHandler(r, nil))})
	job.Read("in", r.source).ForEachBatch(r.keep)
	job.Subscribe(func(report stream.Report) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.losses += report.Losses
	})
	ctx, cancel := context.WithCancel(r.t.Context())
	done := make(chan error, 1)
	r.job, r.cancel, r.done = job, cancel, done
	r.store.doomed.Store(false)
	go func() { done <- job.Run(ctx); close(done) }()
	r.t.Cleanup(func() { assert.NoError(r.t, <-done) })
}

func (r *rig) keep(_ context.Context, batch stream.Batch[string]) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if first, isRepeated := r.batches[batch.ID]; isRepeated {
		assert.Equal(r.t, first, batch.Records, "batch %d was repeated", batch.ID)
	}
	r.batches[batch.ID] = batch.Records
	return nil
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

// start returns once the job has read what there is.
func (r *rig) start() {
	r.pass(time.Millisecond) // so that it never looks at its files at the very instant of a tick
	r.launch()
	synctest.Wait()
}

// pass lets time pass, and then the job come to rest.
func (r *rig) pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

// poll lets the job look at its files once.
func (r *rig) poll() { r.pass(250 * time.Millisecond) }

func (r *rig) stop() {
	r.t.Helper()
	r.cancel()
	require.NoError(r.t, <-r.done, r.logged())
	r.done = nil
}

// kill ends the job after some more writes to its checkpoint. After an odd number, it
// has output a batch that it has not committed.
func (r *rig) kill(swaps int) {
	r.t.Helper()
	r.store.left.Store(int32(swaps))
	r.store.doomed.Store(true)
	require.ErrorIs(r.t, <-r.done, errKilled, r.logged())
	r.done = nil
}

// finish lets the job look once more, stops it, and returns all that it has ever output.
func (r *rig) finish() []string {
	r.t.Helper()
	if r.done == nil {
		r.start()
	}
	r.poll()
	r.stop()
	return r.lines()
}

func (r *rig) lines() (all []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(r.batches)) {
		all = append(all, r.batches[id]...)
	}
	return all
}

func (r *rig) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

// expect checks all of the job's output, in order, and that it found nothing lost.
func (r *rig) expect(want ...string) {
	r.t.Helper()
	assert.Equal(r.t, want, r.finish(), r.logged())
	assert.Zero(r.t, r.losses, r.logged())
}

// write appends whole lines to a file.
func (r *rig) write(name string, lines ...string) { add(r.t, name, text(lines)) }

func text(lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		fmt.Fprintln(&text, line)
	}
	return text.String()
}

func (r *rig) move(from, to string) { require.NoError(r.t, os.Rename(from, to)) }

func (r *rig) remove(name string) { require.NoError(r.t, os.Remove(name)) }

func (r *rig) truncate(name string) { require.NoError(r.t, os.Truncate(name, 0)) }

func (r *rig) contents(name string) string {
	data, err := os.ReadFile(name)
	require.NoError(r.t, err)
	return string(data)
}

func (r *rig) modified(name string) time.Time {
	info, err := os.Stat(name)
	require.NoError(r.t, err)
	return info.ModTime()
}

func (r *rig) copy(from, to string) { add(r.t, to, r.contents(from)) }

// compress does what the gzip command does.
func (r *rig) compress(name string) {
	add(r.t, name+".gz", gzipped(r.contents(name)))
	r.remove(name)
}

// open returns a writer that, like a shell's >, does not append.
func (r *rig) open(name string) *os.File {
	f, err := os.Create(name)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { f.Close() })
	return f
}

func gzipped(text string) string {
	var data strings.Builder
	w := gzip.NewWriter(&data)
	_, _ = io.WriteString(w, text)
	w.Close()
	return data.String()
}

func xzed(text string) string {
	var data strings.Builder
	w, _ := xz.NewWriter(&data)
	_, _ = io.WriteString(w, text)
	w.Close()
	return data.String()
}

func zstded(text string) string {
	w, _ := zstd.NewWriter(nil)
	return string(w.EncodeAll([]byte(text), nil))
}
