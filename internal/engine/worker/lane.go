// Package worker is what a goroutine needs in order to run users' functions: a
// lane to run them on, and a way to catch and place their crashes.
package worker

import (
	"cmp"
	"fmt"
	"runtime"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/watermark"
)

// A Lane is one worker's own copy of the operators. They keep their buffers by
// lane, and so need no locks.
type Lane struct {
	// Index is below Lanes(workers).
	Index int
	// Order places the records now passing among all those of the batch.
	Order Order
	// Site is the operator that is running.
	Site *Site
	// Records counts what each source has decoded in this round, Flows what has
	// passed along each edge, and Late what event time has set aside.
	Records, Flows []int
	Late           int
	// Times are the event times of the chunk now passing, if it has any.
	Times []int64
	// Bounds are the event times that the round accepts. Seen is what each
	// EventTime operator has observed in the current block.
	Bounds checkpoint.Bounds
	Seen   []watermark.Observation
	// Held is what the current block has cost.
	Held Held
	// Restarts counts the times that operators have had to start afresh here.
	Restarts int

	err error

	_ [64]byte // keeps lanes out of each other's cache lines
}

// Held is the memory that operators keep until their batch is finished. It counts
// against the job's budget.
type Held struct {
	Bytes int
	// Keys counts the records that are kept, and the keys that are new to combiners.
	Keys int
	// Block is set if the records that are kept may point into the block.
	Block bool
}

// Lanes returns how many lanes a job has. There are three for each worker: one for
// the round that is filling, one for the round before, and one for batches that
// have no input.
func Lanes(workers int) int { return 3 * workers }

// NewLanes returns the lanes for a graph with so many sources, edges and
// EventTime operators.
func NewLanes(workers, sources, edges, assigners int) []*Lane {
	lanes := make([]*Lane, Lanes(workers))
	for i := range lanes {
		lanes[i] = &Lane{Index: i, Records: padded[int](sources), Flows: padded[int](edges), Seen: padded[watermark.Observation](assigners)}
	}
	return lanes
}

// padded returns a slice that shares no cache line with another lane's.
func padded[T any](n int) []T { return make([]T, n, n+16) }

// An Order sorts runs of records the same way whichever worker ran them.
type Order struct {
	// Branch is the path by which the records came through unions.
	Branch int
	// Origin numbers the source or the step of a stage that the records came from.
	// Partition is the rank of their partition there, and Seq their block or task.
	Origin, Partition, Seq int
}

// Compare returns -1, 0 or +1.
func (o Order) Compare(p Order) int {
	return cmp.Or(cmp.Compare(o.Branch, p.Branch), cmp.Compare(o.Origin, p.Origin),
		cmp.Compare(o.Partition, p.Partition), cmp.Compare(o.Seq, p.Seq))
}

// Run calls work, and returns the lane's first failure or the crash of work.
func (l *Lane) Run(site *Site, order Order, work func()) error {
	l.Site, l.Order = site, order
	l.Fail(Catch(func() error {
		growStack()
		work()
		return nil
	}))
	return l.err
}

// growStack makes a new goroutine's stack large enough for a chain of operators, while
// it is still empty. Growing it from deep within the chain, frame by frame, would take
// longer than a cheap pipeline needs for a whole block.
//
//go:noinline
func growStack() {
	var frame [12 << 10]byte
	runtime.KeepAlive(&frame)
}

// Fail stops the job, blaming the running operator, unless err is nil.
func (l *Lane) Fail(err error) {
	if err != nil {
		l.Abort(fmt.Errorf("%v: %w", l.Site, err))
	}
}

// Abort is Fail for an error that already says where it happened.
func (l *Lane) Abort(err error) { l.err = cmp.Or(l.err, err) }

// Err returns the lane's first failure.
func (l *Lane) Err() error { return l.err }

// Restart forgets a failure, and has the operators make new buffers, since a crash
// may have left theirs half changed.
func (l *Lane) Restart() {
	l.Restarts++
	l.err = nil
}

// A Site says which operator something is, and where the user added it.
type Site struct {
	Operator string
	// Name is what the user called it, if anything.
	Name string
	// Place is a file and line.
	Place string
}

func (s *Site) String() string {
	if s.Name == "" {
		return fmt.Sprintf("%s at %s", s.Operator, s.Place)
	}
	return fmt.Sprintf("%s %q at %s", s.Operator, s.Name, s.Place)
}
