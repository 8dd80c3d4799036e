package flow

import (
	"slices"

	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
)

// A Buffer holds a batch's records until a stage or a sink wants them, and
// gives them back in order, whichever lanes they came by.
type Buffer struct {
	typ   erased.Type
	lanes []laneBuffer
}

type laneBuffer struct {
	pages []page
	spare []erased.Slice // empty, with room for a full page
	_     [64]byte       // keeps lanes out of each other's cache lines
}

// A page has records that are next to each other in the batch's order.
type page struct {
	order   worker.Order
	records erased.Slice
}

const pageSize = 2 * ChunkSize

func (g *Graph) newBuffer(t erased.Type) *Buffer { return &Buffer{t, make([]laneBuffer, g.Lanes())} }

// Collect returns a buffer of the node's records, for an operator.
func (n *Node) Collect(site *worker.Site) *Buffer {
	b := n.Graph.newBuffer(n.Type)
	n.hold(site, func(lane *worker.Lane) Consumer { return func(chunk erased.Slice) { b.add(lane, chunk) } })
	return b
}

// CollectTimes returns a buffer of the event times of the node's records. It stays
// empty unless the node is timed.
func (n *Node) CollectTimes(site *worker.Site) *Buffer {
	b := n.Graph.newBuffer(erased.TypeOf[int64]())
	if n.Timed {
		n.Consume(site, func(lane *worker.Lane) Consumer {
			return func(chunk erased.Slice) {
				times := erased.Of(lane.Times[:chunk.Len()])
				lane.Held.Bytes += times.Len() * times.Size()
				b.add(lane, times)
			}
		})
	}
	return b
}

// hold is Consume for a consumer that keeps the records. It charges the budget for them.
func (n *Node) hold(site *worker.Site, start func(*worker.Lane) Consumer) {
	refers := erased.Refers(n.Type.Reflect())
	n.Consume(site, func(lane *worker.Lane) Consumer {
		keep := start(lane)
		return func(chunk erased.Slice) {
			lane.Held.Bytes += chunk.Len() * chunk.Size()
			lane.Held.Keys += chunk.Len()
			lane.Held.Block = lane.Held.Block || refers
			keep(chunk)
		}
	})
}

func (b *Buffer) add(lane *worker.Lane, records erased.Slice) {
	for from := 0; from < records.Len(); {
		page := b.lanes[lane.Index].pageFor(lane.Order, b.typ)
		until := min(records.Len(), from+pageSize-page.Len())
		*page = page.Append(records.Sub(from, until))
		from = until
	}
}

// pageFor returns the page to which records with an order are added. The first for
// each order starts with no room, since it may stay small.
func (l *laneBuffer) pageFor(order worker.Order, t erased.Type) *erased.Slice {
	switch n := len(l.pages); {
	case n == 0 || l.pages[n-1].order != order:
		l.pages = append(l.pages, page{order: order})
	case l.pages[n-1].records.Len() == pageSize:
		l.pages = append(l.pages, page{order, l.takeSpare(t)})
	}
	return &l.pages[len(l.pages)-1].records
}

func (l *laneBuffer) takeSpare(t erased.Type) erased.Slice {
	n := len(l.spare)
	if n == 0 {
		return erased.Make(t, 0, pageSize)
	}
	spare := l.spare[n-1]
	l.spare = l.spare[:n-1]
	return spare
}

// Len returns how many records a batch has.
func (b *Buffer) Len(step *engine.Step) (n int) {
	for _, lane := range step.Lanes {
		for _, p := range b.lanes[lane.Index].pages {
			n += p.records.Len()
		}
	}
	return n
}

// Drain passes a batch's records to consume, in order and in chunks, and forgets them.
func (b *Buffer) Drain(step *engine.Step, consume Consumer) {
	b.Peek(step, consume)
	b.Clear(step)
}

// Peek is Drain without the forgetting.
func (b *Buffer) Peek(step *engine.Step, consume Consumer) {
	for _, p := range b.sorted(step) {
		consume(p.records)
	}
}

// Take returns a batch's records in order, in a slice that is the caller's.
func (b *Buffer) Take(step *engine.Step) erased.Slice {
	records := erased.Make(b.typ, 0, b.Len(step))
	b.Drain(step, func(chunk erased.Slice) { records = records.Append(chunk) })
	return records
}

func (b *Buffer) sorted(step *engine.Step) (pages []page) {
	for _, lane := range step.Lanes {
		pages = append(pages, b.lanes[lane.Index].pages...)
	}
	slices.SortStableFunc(pages, func(a, b page) int { return a.order.Compare(b.order) })
	return pages
}

// Clear forgets a batch's records. It keeps the batch's full pages, and no others,
// for the next.
func (b *Buffer) Clear(step *engine.Step) {
	for _, lane := range step.Lanes {
		l := &b.lanes[lane.Index]
		l.spare = nil
		for _, p := range l.pages {
			if p.records.Len() == pageSize {
				p.records.Clear()
				l.spare = append(l.spare, p.records.Sub(0, 0))
			}
		}
		l.pages = nil
	}
}

// Collect is [Node.Collect]. The function that it returns is [Buffer.Take].
func Collect[T any](in Of[T], site *worker.Site) (take func(*engine.Step) []T) {
	b := in.Node.Collect(site)
	return func(step *engine.Step) []T { return erased.As[T](b.Take(step)) }
}
