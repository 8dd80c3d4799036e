//go:build chaos && unix

package chaos

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver/daemon"
)

// workerVariable makes the test's binary a worker, with the addresses it holds.
const workerVariable = "WEIR_CHAOS_WORKER"

type worker struct {
	addresses
	process *exec.Cmd
	log     string
	commits int
	// ready says that it handles SIGTERM, and stopped that it was sent one.
	ready, stopped, killed bool
	// excused says that the crew is not to replace it.
	excused bool
	// disturbed says that a server was out of its reach at some time in its life.
	disturbed bool
}

// An event is a line from a worker, or its end if the line is empty.
type event struct {
	worker *worker
	line   string
}

// A crew runs workers, and replaces those that end. It learns of them only while it waits.
type crew struct {
	t       *testing.T
	logs    string
	events  chan event
	workers []*worker
	owner   *worker // the latest to have said so, unless it has ended

	started, commits, deposed, failedStarts int
}

func newCrew(t *testing.T, workers ...addresses) *crew {
	c := &crew{t: t, logs: t.ArtifactDir(), events: make(chan event, 1<<12)}
	t.Cleanup(c.dismiss)
	for _, at := range workers {
		c.hire(at)
	}
	return c
}

func (c *crew) hire(at addresses) {
	c.started++
	w := &worker{addresses: at, process: exec.Command(os.Args[0]), log: filepath.Join(c.logs, fmt.Sprintf("worker-%04d.log", c.started))}
	log, err := os.Create(w.log)
	require.NoError(c.t, err)
	defer log.Close()
	encoded, err := json.Marshal(at)
	require.NoError(c.t, err)
	w.process.Env = append(os.Environ(), workerVariable+"="+string(encoded), "GORACE=halt_on_error=1")
	w.process.Stderr = log
	_, err = w.process.StdinPipe()
	require.NoError(c.t, err)
	lines, err := w.process.StdoutPipe()
	require.NoError(c.t, err)
	require.NoError(c.t, w.process.Start())
	c.workers = append(c.workers, w)
	go c.listen(w, lines)
}

func (c *crew) listen(w *worker, lines io.Reader) {
	for scanner := bufio.NewScanner(lines); scanner.Scan(); {
		c.events <- event{w, scanner.Text()}
	}
	_ = w.process.Wait() // ended reads the outcome
	c.events <- event{worker: w}
}

func (c *crew) dismiss() {
	for _, w := range c.workers {
		w.signal(syscall.SIGKILL)
	}
	for len(c.workers) > 0 {
		if e := <-c.events; e.line == "" {
			c.forget(e.worker)
		}
	}
}

func (w *worker) signal(signal syscall.Signal) {
	w.killed = w.killed || signal == syscall.SIGKILL
	w.stopped = w.stopped || signal == syscall.SIGTERM
	_ = w.process.Process.Signal(signal) // it fails if the worker has ended, which an event reports
}

// await handles events until done is true.
func (c *crew) await(what string, done func() bool) {
	c.t.Helper()
	for timeout := time.After(daemon.Patience); !done(); {
		select {
		case e := <-c.events:
			c.handle(e)
		case <-time.After(time.Millisecond):
		case <-timeout:
			c.t.Fatalf("%s did not happen within %v\n%s", what, daemon.Patience, tails(c.workers...))
		}
	}
}

func (c *crew) pause(d time.Duration) {
	start := time.Now()
	c.await("a pause's end", func() bool { return time.Since(start) >= d && len(c.events) == 0 })
}

func (c *crew) awaitOwner() *worker {
	c.t.Helper()
	c.await("a takeover", func() bool { return c.owner != nil })
	return c.owner
}

func (c *crew) awaitCommit() {
	c.t.Helper()
	c.pause(0)
	before := c.commits
	c.await("a commit", func() bool { return c.commits > before })
}

func (c *crew) awaitEnd(w *worker) {
	c.t.Helper()
	c.await("the end of "+filepath.Base(w.log), func() bool { return !slices.Contains(c.workers, w) })
}

func (c *crew) handle(e event) {
	switch e.line {
	case saysOwner:
		c.owner = e.worker
	case saysReady:
		e.worker.ready = true
	case saysCommitted:
		c.owner = cmp.Or(c.owner, e.worker) // a deposed worker may have spoken last
		c.commits++
		e.worker.commits++
	default:
		c.forget(e.worker)
		c.ended(e.worker)
		if !e.worker.excused {
			c.hire(e.worker.addresses)
		}
	}
}

func (c *crew) forget(w *worker) {
	c.workers = slices.DeleteFunc(c.workers, func(other *worker) bool { return other == w })
	if c.owner == w {
		c.owner = nil
	}
}

// ended fails the test unless the worker had a good reason to end.
func (c *crew) ended(w *worker) {
	switch code := w.process.ProcessState.ExitCode(); {
	case code == -1 && w.killed:
	case code == 0 && w.stopped:
	case code == exitDeposed && !w.Sharded: // a member outlives the loss of a shard
		c.deposed++
	case code == exitFailed && w.disturbed && w.commits == 0: // a job does not start without its servers
		c.failedStarts++
	default:
		c.t.Fatalf("a worker ended as it should not: %v\n%s", w.process.ProcessState, tails(w))
	}
}

func tails(workers ...*worker) (text string) {
	for _, w := range workers {
		log, _ := os.ReadFile(w.log) // the test is failing anyway
		text += fmt.Sprintf("--- %s\n%s", w.log, log[max(0, len(log)-4000):])
	}
	return text
}
