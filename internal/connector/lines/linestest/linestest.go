// Package linestest runs a text source in a real job, for the sources' tests.
package linestest

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/stream"
)

// patience only keeps a broken test from hanging.
const patience = 30 * time.Second

// A Job is a running job that collects its source's lines and its own log.
type Job struct {
	t      *testing.T
	cancel context.CancelFunc
	done   chan struct{}
	err    error

	mu    sync.Mutex
	lines []string
	log   strings.Builder
}

// Start runs a job that reads src, until it ends or the test does.
func Start(t *testing.T, src stream.Source[string], config stream.Config) *Job {
	return start(t, src, config, nil)
}

// Crash runs a job whose first batch with records has its intent stored but is never committed, so
// that the next run must replay it. It returns that batch's lines.
func Crash(t *testing.T, src stream.Source[string], config stream.Config) []string {
	t.Helper()
	lines, err := start(t, src, config, stream.Permanent(assert.AnError)).Wait()
	require.ErrorIs(t, err, assert.AnError)
	return lines
}

func start(t *testing.T, src stream.Source[string], config stream.Config, outputErr error) *Job {
	ctx, cancel := context.WithCancel(t.Context())
	j := &Job{t: t, cancel: cancel, done: make(chan struct{})}
	config.Interval = cmp.Or(config.Interval, 10*time.Millisecond)
	config.Logger = slog.New(slog.NewTextHandler(logWriter{j}, nil))
	job := stream.NewJob("test", config)
	job.Read("in", src).ForEachBatch(func(_ context.Context, b stream.Batch[string]) error {
		if len(b.Records) == 0 {
			return nil
		}
		j.mu.Lock()
		defer j.mu.Unlock()
		j.lines = append(j.lines, b.Records...)
		return outputErr
	})
	go func() {
		defer close(j.done)
		j.err = job.Run(ctx)
	}()
	t.Cleanup(func() { <-j.done })
	return j
}

// Wait returns every line, and the job's error, once it has ended by itself.
func (j *Job) Wait() ([]string, error) {
	j.t.Helper()
	select {
	case <-j.done:
	case <-time.After(patience):
		require.FailNow(j.t, "the job did not end", j.Log())
	}
	return j.Lines(), j.err
}

// Finish is Wait for a job that must succeed.
func (j *Job) Finish() []string {
	j.t.Helper()
	lines, err := j.Wait()
	require.NoError(j.t, err)
	return lines
}

// Stop stops the job gracefully and returns every line.
func (j *Job) Stop() []string {
	j.t.Helper()
	j.cancel()
	return j.Finish()
}

// Await waits until line has been output.
func (j *Job) Await(line string) {
	j.t.Helper()
	require.EventuallyWithT(j.t, func(c *assert.CollectT) { assert.Contains(c, j.Lines(), line, j.Log()) }, patience, time.Millisecond)
}

// AwaitLog waits until text has been logged.
func (j *Job) AwaitLog(text string) {
	j.t.Helper()
	require.EventuallyWithT(j.t, func(c *assert.CollectT) { assert.Contains(c, j.Log(), text) }, patience, time.Millisecond)
}

// Lines returns the lines output so far.
func (j *Job) Lines() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.lines)
}

// Log returns what has been logged so far.
func (j *Job) Log() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.log.String()
}

type logWriter struct{ *Job }

func (w logWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(p)
}
