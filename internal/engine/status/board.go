// Package status observes a run, so that anyone can ask how it is doing, and logs
// when it falls behind or is blocked.
package status

import (
	"log/slog"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/engine"
)

// A Board is an [engine.Observer] that keeps what it is told. Any goroutine may
// read it at any time.
type Board struct {
	interval time.Duration
	log      *slog.Logger

	mu       sync.Mutex
	probe    engine.Probe // nil unless a run is being watched
	phase    engine.Phase
	err      error
	waits    map[*Wait]bool
	pace     Pace
	late     bool    // the last batch was sealed well after its tick
	restored float64 // the share of an operator's rows that has been rewritten
}

// NewBoard returns the board of a job that has not started.
func NewBoard(interval time.Duration, log *slog.Logger) *Board {
	return &Board{interval: interval, log: log, phase: engine.Starting, waits: map[*Wait]bool{}}
}

// A Wait is a call, with its retries, to something outside the job.
type Wait struct {
	On    string
	Since time.Time
	Err   error // of the last try

	board *Board
}

// A View is what a board shows at one moment.
type View struct {
	Phase engine.Phase
	Err   error
	// Blocked is the oldest wait that has failed or is taking long, if any.
	Blocked    *Wait
	Behind     bool
	Done       float64
	Left       time.Duration
	Partitions []engine.Partition
	Watermark  int64
}

func (b *Board) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

// Entered implements [engine.Observer].
func (b *Board) Entered(phase engine.Phase) { b.update(func() { b.phase = phase }) }

// Rewriting implements [engine.Observer].
func (b *Board) Rewriting(rows, total int) {
	b.update(func() { b.restored = min(float64(rows)/float64(max(total, 1)), 1) })
}

// Sealing implements [engine.Observer].
func (b *Board) Sealing(delay time.Duration) {
	b.update(func() { b.late = delay > max(b.interval, time.Second) })
}

// Waiting implements [engine.Observer].
func (b *Board) Waiting(on string) engine.Wait {
	w := &Wait{On: on, Since: time.Now(), board: b}
	b.update(func() { b.waits[w] = true })
	return w
}

// Tried implements [engine.Wait].
func (w *Wait) Tried(err error) { w.board.update(func() { w.Err = err }) }

// End implements [engine.Wait].
func (w *Wait) End() { w.board.update(func() { delete(w.board.waits, w) }) }

// End shows that the job is over, and why.
func (b *Board) End(err error) {
	b.update(func() { b.phase, b.err, b.probe = engine.Ended, err, nil })
}

// blockedAfter is how long a call may take before the job counts as blocked on it.
const blockedAfter = 5 * time.Second

// View returns what the board shows now.
func (b *Board) View() View {
	v, probe := b.summary()
	if probe != nil {
		v.Partitions, v.Watermark = probe.Partitions()
	}
	return v
}

// summary is View without what the probe gives.
func (b *Board) summary() (View, engine.Probe) {
	b.mu.Lock()
	defer b.mu.Unlock()
	v := View{Phase: b.phase, Err: b.err}
	switch v.Phase {
	case engine.Running:
		v.Behind, v.Done, v.Left = b.pace.Behind, b.pace.Done, b.pace.Left
	case engine.Restoring:
		v.Done = b.restored
	}
	for w := range b.waits {
		blocks := b.probe != nil && (w.Err != nil || time.Since(w.Since) > max(blockedAfter, b.interval))
		if blocks && (v.Blocked == nil || w.Since.Before(v.Blocked.Since)) {
			v.Blocked = new(*w)
		}
	}
	return v, b.probe
}
