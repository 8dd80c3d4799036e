package monitor_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/monitor"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

const (
	hostileKey = "<script>alert(1)</script>"
	patience   = time.Minute
)

func newJob(name string, store state.Store) *stream.Job {
	return stream.NewJob(name, stream.Config{Interval: 100 * time.Millisecond, Checkpoint: store, Logger: slog.New(slog.DiscardHandler)})
}

// start runs a job until the test ends.
func start(t *testing.T, job *stream.Job) {
	done := make(chan error)
	go func() { done <- job.Run(t.Context()) }()
	t.Cleanup(func() { assert.NoError(t, <-done) })
}

func await(t *testing.T, job *stream.Job, want stream.Condition) {
	t.Helper()
	require.Eventually(t, func() bool { return job.Status().Condition == want }, patience, 5*time.Millisecond, want)
}

func get(h http.Handler, target string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	h.ServeHTTP(response, httptest.NewRequest(http.MethodGet, target, nil))
	return response
}

// A topic is a source of 1,000 partitions. It reads one at a steady pace, and
// works off the backlog that a test gives that one.
type topic struct{ backlog atomic.Int64 }

func (s *topic) Read(ctx context.Context, feed *stream.Feed[string]) error {
	ends := map[string]int64{}
	for i := range 1000 {
		ends[fmt.Sprint("queries/", i)] = 0
	}
	for offset, tick := int64(0), time.Tick(20*time.Millisecond); ctx.Err() == nil; offset++ {
		if s.backlog.Load() > 0 {
			s.backlog.Add(-1)
		}
		ends["queries/777"] = offset + 1 + s.backlog.Load()
		feed.Ends(ends)
		if err := feed.EmitBlock(blockOf("queries/777", offset, hostileKey)); err != nil {
			return err
		}
		<-tick
	}
	return nil
}

// blockOf returns a block that takes up one offset.
func blockOf(partition string, offset int64, records ...string) stream.Block[string] {
	return stream.Block[string]{
		Range:  stream.Range{Partition: partition, From: stream.Position{Offset: offset}, Until: stream.Position{Offset: offset + 1}},
		Decode: func(scratch []string, emit func([]string)) error { emit(append(scratch, records...)); return nil },
		Size:   16 * len(records),
	}
}

func (*topic) Replay(context.Context, []stream.Range, *stream.Feed[string]) error {
	return errors.ErrUnsupported
}

// A rig is a running job whose input and sink a test controls.
type rig struct {
	*monitor.Monitor
	job      *stream.Job
	input    topic
	sinkDown atomic.Bool
}

func startRig(t *testing.T, store state.Store) *rig {
	r := &rig{job: newJob("searches", store)}
	counts := r.job.Read("queries", &r.input).
		MapToPair(func(term string) (string, int) { return term, 1 }).
		RunningReduceByKey("counts", stream.Sum)
	counts.PublishState("totals")
	counts.ForEachBatch(func(context.Context, stream.Batch[stream.Pair[string, int]]) error {
		if r.sinkDown.Load() {
			return errors.New("<img src=x> dial postgres://weir:hunter2@db/results: connection refused")
		}
		return nil
	})
	r.Monitor = monitor.New(r.job)
	start(t, r.job)
	return r
}
