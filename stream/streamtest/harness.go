package streamtest

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/data/grid"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/internal/shard/shuffle"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

// A Harness runs a job one tick at a time. It starts the job from its
// checkpoint whenever a tick finds it stopped. Use it from one goroutine, and
// end with Stop or Crash.
type Harness struct {
	config    stream.Config
	clock     *clock
	build     func(*stream.Job)
	listeners []func(stream.Report)
	shards    int
	logs      shuffle.Logs
	inputs    []input
	closed    int64    // the last tick that was committed
	run       *process // nil while the job is stopped

	mu      sync.Mutex // guards inputs and processes
	changed sync.Cond
}

// An input is an Input of any type. Its methods need the harness's lock.
type input interface {
	backlog() bool
	commit(shard.Shard)
	rewind()
}

// New returns a harness whose clock stands at the Unix epoch. Unless config
// says otherwise, the checkpoint is kept in memory, there is no lease to wait
// for, and nothing is logged.
func New(config stream.Config) *Harness {
	h := &Harness{config: config, clock: &clock{now: time.Unix(0, 0)}}
	h.changed.L = &h.mu
	h.config.Clock = h.clock
	h.config.Interval = cmp.Or(config.Interval, time.Second)
	h.config.Lease = cmp.Or(config.Lease, -1)
	h.config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.Checkpoint == nil {
		h.config.Checkpoint = state.Fake()
	}
	h.logs, _ = config.Checkpoint.(shuffle.Logs)
	if h.logs == nil {
		h.logs = new(shuffle.Memory)
	}
	return h
}

// Shard has the job run as n shards, as package cluster would run it, but with no
// Kafka. Zero is one process. Inputs are dealt out to the shards in turn, and Stop
// leaves what was added since the last tick for the next. A job that is running is
// crashed first.
func (h *Harness) Shard(n int) {
	h.Crash()
	h.shards = n
}

// Deploy sets the code that builds the job, which is called at each start. A job
// that is running is crashed first.
func (h *Harness) Deploy(build func(*stream.Job)) {
	h.Crash()
	h.build = build
}

// Subscribe is [stream.Job.Subscribe] for every run. F must not call the harness.
func (h *Harness) Subscribe(f func(stream.Report)) { h.listeners = append(h.listeners, f) }

// Now returns the clock's time.
func (h *Harness) Now() time.Time { return h.clock.Now() }

// Tick gives the job what has been added to its inputs, moves the clock to the
// next tick, and waits for that batch's commit. It returns the job's error.
func (h *Harness) Tick() error { return h.tick(false) }

// CrashBeforeCommit is Tick, except that the job dies after its sinks have
// taken the batch. The next start repeats that batch.
func (h *Harness) CrashBeforeCommit() error {
	if err := h.tick(true); !errors.Is(err, errCrash) {
		return err
	}
	return nil
}

func (h *Harness) tick(doomed bool) error {
	if err := h.deliver(); err != nil {
		return err
	}
	now := h.Now().UnixNano()
	var tick int64
	h.update(func() { h.run.doomed, tick = doomed, grid.Ceil(max(now, h.closed)+1, h.config.Interval) })
	h.clock.advance(time.Duration(tick - now))
	return h.await("commit its batch", func() bool { return h.closed >= tick })
}

// Skip moves the clock on while the job is down. A job that is running is
// crashed first.
func (h *Harness) Skip(d time.Duration) {
	h.Crash()
	h.clock.advance(d)
}

// Crash ends the job at once, as kill -9 would: nothing more is saved.
func (h *Harness) Crash() {
	if h.run != nil {
		h.run.kill(errCrash)
		_ = h.end() // a dead process reports nothing
	}
}

// Stop gives the job what has been added to its inputs, stops it gracefully,
// and returns its error.
func (h *Harness) Stop() error {
	if h.run == nil && !h.hasBacklog() {
		return nil
	}
	if err := h.deliver(); err != nil {
		return err
	}
	return h.end()
}

func (h *Harness) end() error {
	h.run.stop()
	return h.await("stop", func() bool { return false })
}

// deliver starts the job if need be, and waits until it has taken its input.
func (h *Harness) deliver() error {
	starts := h.run == nil
	if starts {
		h.start()
	}
	return h.await("read its inputs", func() bool { return (!starts || h.run.starting <= 0) && !h.hasBacklog() })
}

func (h *Harness) hasBacklog() bool {
	for _, in := range h.inputs {
		if in.backlog() {
			return true
		}
	}
	return false
}

func (h *Harness) update(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
	h.changed.Broadcast()
}

// patience only keeps a broken test from hanging.
const patience = time.Minute

// await waits until done is true or the job has ended, and returns its error.
func (h *Harness) await(what string, done func() bool) error {
	late := false
	defer time.AfterFunc(patience, func() { h.update(func() { late = true }) }).Stop()
	h.mu.Lock()
	defer h.mu.Unlock()
	for p := h.run; !done(); h.changed.Wait() {
		if p.ended == len(p.closed) {
			p.stop()
			h.run = nil
			return p.err
		}
		if late {
			return fmt.Errorf("streamtest: the job did not %s within %v", what, patience)
		}
	}
	return nil
}
