package engine

import (
	"cmp"
	"fmt"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/watermark"
)

// A Lane is one worker's path through the graph. Operators keep their buffers
// by lane, so they need no locks. There are three sets of lanes: one round fills
// a set while the round before it finishes on another, and the third is for
// batches that have no input.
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
	// Bounds are those of the round, and Seen is what each clock has seen of the block.
	Bounds checkpoint.Bounds
	Seen   []watermark.Sighting
	// Outcome is how the decoding of the block has gone so far.
	Outcome Outcome
	// Restarts counts the times that operators have had to start afresh here.
	Restarts int

	held   int
	tables int // the part of held that is in tables
	pinned bool
	err    error

	_ [64]byte // keeps lanes out of each other's cache lines
}

// padded returns a slice that shares no cache line with another lane's.
func padded[T any](n int) []T { return make([]T, n, n+16) }

// Lanes returns how many lanes a job has.
func Lanes(workers int) int { return 3 * workers }

// An Order sorts runs of records the same way whichever worker ran them.
type Order struct {
	// Branch is the path by which the records came through unions.
	Branch int
	// Stage is the source or barrier that the records came from, Partition the
	// rank of their partition there, and Seq their block or task.
	Stage, Partition, Seq int
}

// Compare returns -1, 0 or +1.
func (o Order) Compare(p Order) int {
	return cmp.Or(cmp.Compare(o.Branch, p.Branch), cmp.Compare(o.Stage, p.Stage),
		cmp.Compare(o.Partition, p.Partition), cmp.Compare(o.Seq, p.Seq))
}

// Hold charges the round's budget for memory that an operator keeps until the
// batch is finished.
func (l *Lane) Hold(bytes int) { l.held += bytes }

// HoldTable is Hold for a combiner's table, whose memory outlasts the batch.
func (l *Lane) HoldTable(bytes int) { l.held, l.tables = l.held+bytes, l.tables+bytes }

// Pin charges the budget for the current block, because an operator keeps
// records that may point into it.
func (l *Lane) Pin() { l.pinned = true }

// Fail stops the job, blaming the running operator, unless err is nil.
func (l *Lane) Fail(err error) {
	if err != nil && l.err == nil {
		l.err = fmt.Errorf("%v: %w", l.Site, err)
	}
}

func (l *Lane) restart() { l.Restarts, l.err = l.Restarts+1, nil }

// run calls work and returns its failure or its panic.
func (l *Lane) run(site *Site, order Order, work func(*Lane)) error {
	l.Site, l.Order = site, order
	l.Fail(catch(func() error { work(l); return nil }))
	return l.err
}
