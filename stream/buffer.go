package stream

import (
	"reflect"
	"slices"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
)

// A buffer holds a batch's records until a barrier or a sink wants them, and
// gives them back in order, whichever lanes they came by.
type buffer[T any] []laneBuffer[T]

type laneBuffer[T any] struct {
	runs  []run[T]
	spare [][]T    // empty pages
	_     [64]byte // keeps lanes out of each other's cache lines
}

// A run is a page of records that are next to each other in the batch's order.
type run[T any] struct {
	order   engine.Order
	records []T
}

const pageSize = 2 * chunkSize

// collect returns a buffer of a node's records.
func collect[T any](in *node[T], site *engine.Site) buffer[T] {
	b := make(buffer[T], in.job.lanes())
	charge := chargeFor[T]()
	in.consume(site, func(lane *engine.Lane) func([]T) {
		return func(chunk []T) {
			charge(lane, len(chunk))
			b.add(lane, chunk)
		}
	})
	return b
}

func (b buffer[T]) add(lane *engine.Lane, records []T) {
	for len(records) > 0 {
		page := b[lane.Index].page(lane.Order)
		n := min(len(records), pageSize-len(*page))
		*page, records = append(*page, records[:n]...), records[n:]
	}
}

// page returns the page to which records with an order are added.
func (l *laneBuffer[T]) page(order engine.Order) *[]T {
	if n := len(l.runs); n > 0 && l.runs[n-1].order == order {
		if len(l.runs[n-1].records) < pageSize {
			return &l.runs[n-1].records
		}
		l.runs = append(l.runs, run[T]{order, l.fullPage()})
	} else {
		l.runs = append(l.runs, run[T]{order: order}) // it may stay small
	}
	return &l.runs[len(l.runs)-1].records
}

func (l *laneBuffer[T]) fullPage() []T {
	n := len(l.spare)
	if n == 0 {
		return make([]T, 0, pageSize)
	}
	page := l.spare[n-1]
	l.spare = l.spare[:n-1]
	return page
}

// len returns how many records a batch has.
func (b buffer[T]) len(step *engine.Step) (n int) {
	for _, lane := range step.Lanes {
		for _, r := range b[lane.Index].runs {
			n += len(r.records)
		}
	}
	return n
}

// drain passes a batch's records to take, in order and in chunks, and forgets them.
func (b buffer[T]) drain(step *engine.Step, take func([]T)) {
	for _, r := range b.sorted(step) {
		take(r.records)
	}
	b.clear(step)
}

func (b buffer[T]) sorted(step *engine.Step) (runs []run[T]) {
	for _, lane := range step.Lanes {
		runs = append(runs, b[lane.Index].runs...)
	}
	slices.SortStableFunc(runs, func(a, b run[T]) int { return a.order.Compare(b.order) })
	return runs
}

func (b buffer[T]) clear(step *engine.Step) {
	for _, lane := range step.Lanes {
		b[lane.Index].recycle()
	}
}

// recycle keeps the full pages of this batch, and no others, for the next.
func (l *laneBuffer[T]) recycle() {
	l.spare = nil
	for _, r := range l.runs {
		if len(r.records) == pageSize {
			clear(r.records)
			l.spare = append(l.spare, r.records[:0])
		}
	}
	l.runs = nil
}

// take returns a batch's records in order, in a slice that is the caller's.
func (b buffer[T]) take(step *engine.Step) []T {
	records := table.Make[T](0, b.len(step))
	b.drain(step, func(chunk []T) { records = append(records, chunk...) })
	return records
}

// chargeFor returns a function that charges the budget for keeping n records.
func chargeFor[T any]() func(lane *engine.Lane, n int) {
	size, pins := table.SizeOf[T](), codec.Refers(reflect.TypeFor[T]())
	return func(lane *engine.Lane, n int) {
		lane.Hold(n * size)
		if pins {
			lane.Pin()
		}
	}
}
