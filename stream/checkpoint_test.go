package stream_test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

// A faultyStore counts the bytes put in it, and can fail calls.
type faultyStore struct {
	state.Store
	mu    sync.Mutex
	fault func(method string) error
	put   int
}

func (s *faultyStore) fail(fault func(method string) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = fault
}

func (s *faultyStore) check(method string, bytes int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put += bytes
	if s.fault != nil {
		return s.fault(method)
	}
	return nil
}

func (s *faultyStore) Put(ctx context.Context, job, name string, data []byte) error {
	if err := s.check("Put", len(data)); err != nil {
		return err
	}
	return s.Store.Put(ctx, job, name, data)
}

func (s *faultyStore) Swap(ctx context.Context, job string, swap state.Swap) error {
	if err := s.check("Swap", 0); err != nil {
		return err
	}
	return s.Store.Swap(ctx, job, swap)
}

func (s *faultyStore) Head(ctx context.Context, job string) ([]byte, error) {
	if err := s.check("Head", 0); err != nil {
		return nil, err
	}
	return s.Store.Head(ctx, job)
}

// written returns how many bytes f causes to be put.
func (s *faultyStore) written(f func()) int {
	before := s.put
	f()
	return s.put - before
}

func TestABatchIsRepeatedExactlyAfterACrash(t *testing.T) {
	var tries []string
	h := streamtest.New(stream.Config{})
	in := h.Input[string]()
	h.Deploy(func(job *stream.Job) {
		totals(job.Read("in", in)).ForEachBatch(func(_ context.Context, b stream.Batch[count]) error {
			tries = append(tries, fmt.Sprint(b.ID, b.Time.Unix(), b.Records))
			return nil
		})
	})
	in.Add("a")
	require.NoError(t, h.Tick())
	in.Add("a a")
	require.NoError(t, h.CrashBeforeCommit())
	in.Add("a a a a")
	require.NoError(t, h.Tick())
	require.NoError(t, h.Stop())
	assert.Equal(t, []string{"1 1 [(a,1)]", "2 2 [(a,3)]", "2 2 [(a,3)]", "3 3 [(a,7)]"}, tries)
}

func TestUpdateStateWritesOnlyWhatChanged(t *testing.T) {
	store := &faultyStore{Store: state.Fake()}
	r := newRig(t, stream.Config{Checkpoint: store}, totals)
	var keys []string
	for i := range 10000 {
		keys = append(keys, strconv.Itoa(i))
	}
	assert.Greater(t, store.written(func() { r.tick(keys...) }), 50000)
	assert.Zero(t, store.written(func() { r.tick() }))
	assert.Less(t, store.written(func() { r.tick("42") }), 30)
	r.Crash()
	assert.Len(t, r.tick(), 10000)
	assert.Contains(t, r.last(), count{"42", 2})
}

func TestStateChangedInPlaceIsSavedAndEmittedAsItWas(t *testing.T) {
	type seen = map[int]bool
	r := newRig(t, stream.Config{}, func(s stream.Stream[int]) stream.Stream[stream.Pair[bool, seen]] {
		return s.MapToPair(func(n int) (bool, int) { return true, n }).
			UpdateStateByKey("seen", func(values []int, set seen, exists bool) (seen, bool) {
				if !exists {
					set = seen{}
				}
				for _, n := range values {
					set[n] = true
				}
				return set, true
			}).Stream
	})
	first := r.tick(1)
	r.tick(2)
	r.Crash()
	assert.Equal(t, seen{1: true, 2: true, 3: true}, r.tick(3)[0].Value)
	assert.Equal(t, seen{1: true}, first[0].Value)
}

// keep stores the last value of each line, as the type that convert gives.
func keep[K comparable, S any](name string, key func(string) K, convert func(old S) S) func(lines) {
	return func(s lines) {
		s.MapToPair(func(line string) (K, int) { return key(line), 1 }).
			UpdateStateByKey(name, func(_ []int, old S, _ bool) (S, bool) { return convert(old), true }).Count()
	}
}

func same[T any](v T) T { return v }

func TestCodeChanges(t *testing.T) {
	type v1 struct{ Total int }
	type added struct {
		Extra string
		Total int
	}
	type renamed struct{ Sum int }
	type retyped struct{ Total float64 }
	original := func(s lines) {
		keep("state", same, func(v1) v1 { return v1{7} })(s)
		s.Window("window", seconds(2, 1)).Count()
	}
	withWindow := func(f func(lines)) func(lines) {
		return func(s lines) { f(s); s.Window("window", seconds(2, 1)).Count() }
	}
	var restored added
	for name, test := range map[string]struct {
		code    func(lines)
		refusal string
	}{
		"a field and an operator added": {func(s lines) {
			withWindow(keep("state", same, func(old added) added { restored = old; return old }))(s.Map(same))
			totals(s).Count()
		}, ""},
		"a field renamed":    {withWindow(keep("state", same, same[renamed])), `"state": in its value, field Total is stored, but has been removed or renamed`},
		"a field retyped":    {withWindow(keep("state", same, same[retyped])), `"state": in its value, field Total is stored as int64, but is now float64`},
		"the key retyped":    {withWindow(keep("state", func(s string) int { return len(s) }, same[v1])), `"state": in its key, the type is stored as string, but is now int64`},
		"an operator gone":   {withWindow(func(lines) {}), `"state": it is stored as a keyed state, but nothing in the job has that name`},
		"the window changed": {func(s lines) { keep("state", same, same[v1])(s); s.Window("window", seconds(3, 1)).Count() }, `"window": its window was 2s every 1s, but is now 3s every 1s`},
	} {
		t.Run(name, func(t *testing.T) {
			store := durable()
			h := streamtest.New(stream.Config{Checkpoint: store})
			in := h.Input[string]()
			h.Deploy(func(job *stream.Job) { original(job.Read("in", in)) })
			in.Add("a")
			require.NoError(t, h.Tick())
			h.Deploy(func(job *stream.Job) { test.code(job.Read("in", in)) })
			before, _ := store.Head(t.Context(), "test")

			if err := h.Tick(); test.refusal == "" {
				require.NoError(t, err)
				assert.Equal(t, added{Total: 7}, restored)
			} else {
				require.ErrorIs(t, err, stream.ErrIncompatible)
				assert.ErrorContains(t, err, test.refusal)
				head, _ := store.Head(t.Context(), "test")
				assert.Equal(t, before, head, "a refusal writes nothing")

				h.Deploy(func(job *stream.Job) { job.Drop("state", "window"); test.code(job.Read("in", in)) })
				require.NoError(t, h.Tick())
			}
			require.NoError(t, h.Stop())
		})
	}
}

func TestTheNumberOfWorkersMayChange(t *testing.T) {
	store, out := durable(), new(streamtest.Output[count])
	for _, workers := range []int{1, 5, 2} {
		job := stream.NewJob("j", stream.Config{Checkpoint: store, Workers: workers, Clock: frozenClock{}, Logger: quiet})
		totals(job.Read("in", emitting("a b c d"))).Write("out", out)
		require.NoError(t, job.Run(t.Context()))
	}
	assert.ElementsMatch(t, []count{{"a", 3}, {"b", 3}, {"c", 3}, {"d", 3}}, out.Records()[2])
}
