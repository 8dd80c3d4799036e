package combine

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/data/grid"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
)

// PartialsByPane is [Partials] for a timed node. Each partial aggregate is that of a
// key and a pane, and is stamped with the pane's end.
func PartialsByPane[K comparable, V, A any](in flow.Of[flow.Pair[K, V]], site *worker.Site, panes grid.Panes, f Funcs[V, A]) flow.Striped[K, flow.Stamped[A]] {
	type partial = flow.Pair[K, flow.Stamped[A]]
	c := newCombiner[K](f)
	tablesOf := c.byPaneOnLanes(in.Node, site, panes)
	partials := flow.StageOutput[partial](in.Node, site)
	partials.Node.Place(in.Node.Placement).Finish(func(step *engine.Step) {
		tasks := tablesOf(step)
		step.Parallel(len(tasks), func(lane *worker.Lane, i int) {
			out := flow.NewOutput(partials, lane)
			for _, pane := range tasks[i] {
				t := table.Table[K, A]{Index: pane.partials}
				for id := table.ID(1); int(id) < t.Index.Bound(); id++ {
					out.Add(partial{t.Key(id), flow.Stamped[A]{At: pane.end, Record: *t.At(id)}})
				}
			}
			out.Flush()
		})
	})
	return flow.Scatter(partials, site)
}

type paneTable struct {
	end      int64
	partials *table.Index
}

// byPaneOnLanes has each lane fold a node's records into a table for each pane. It
// returns a function that takes a batch's tables, oldest first and dealt into tasks.
func (c *combiner) byPaneOnLanes(in *flow.Node, site *worker.Site, panes grid.Panes) func(*engine.Step) [][]paneTable {
	byLane := make([]map[int64]*table.Index, in.Graph.Lanes())
	in.Consume(site, func(lane *worker.Lane) flow.Consumer {
		byLane[lane.Index] = map[int64]*table.Index{}
		return c.paneConsumer(lane, panes, byLane[lane.Index])
	})
	return func(step *engine.Step) [][]paneTable {
		byPane := map[int64][]*table.Index{}
		for _, lane := range step.Lanes {
			for end, partials := range byLane[lane.Index] {
				byPane[end] = append(byPane[end], partials)
			}
			clear(byLane[lane.Index])
		}
		var all []paneTable
		for _, end := range slices.Sorted(maps.Keys(byPane)) {
			for _, partials := range c.beforeShuffle(in.Graph, step, byPane[end]) {
				all = append(all, paneTable{end, partials})
			}
		}
		return slices.Collect(slices.Chunk(all, len(all)/(4*len(step.Lanes))+1))
	}
}

func (c *combiner) paneConsumer(lane *worker.Lane, panes grid.Panes, tables map[int64]*table.Index) flow.Consumer {
	const tableCost = 1 << 10
	splitter := PaneSplitter{Panes: panes}
	add := func(end int64, pairs erased.Slice) {
		if tables[end] == nil {
			tables[end] = c.template.Empty()
			if before := tables[end-int64(panes.Width)]; before != nil { // That is the best guess at its size.
				tables[end].Reserve(before.Len())
			}
			lane.Held.Bytes += tableCost
		}
		c.addAndCharge(lane, tables[end], pairs)
	}
	return func(chunk erased.Slice) { splitter.Split(chunk, lane.Times, add) }
}

// A PaneSplitter sorts the records of a chunk by pane.
type PaneSplitter struct {
	Panes grid.Panes

	slots   map[int64]int // into indexes, by the pane's end
	indexes [][]int32
	part    erased.Slice
}

// Split calls take with each pane that some window holds, and its records in order.
// Those are good only during the call.
func (s *PaneSplitter) Split(chunk erased.Slice, times []int64, take func(end int64, records erased.Slice)) {
	times = times[:chunk.Len()]
	if end, held := s.Panes.OfRecord(slices.Min(times)); slices.Max(times) < end {
		if held {
			take(end, chunk)
		}
		return
	}
	s.deal(times)
	for end, slot := range s.slots {
		if _, held := s.Panes.OfTick(end); held {
			s.part = s.part.Sub(0, 0).Pick(chunk, s.indexes[slot])
			take(end, s.part)
		}
	}
}

// deal lists the indexes of each pane's times.
func (s *PaneSplitter) deal(times []int64) {
	if s.slots == nil {
		s.slots = map[int64]int{}
	}
	clear(s.slots)
	slot, end := 0, int64(0)
	for i, at := range times {
		if at >= end || at < end-int64(s.Panes.Width) {
			end, _ = s.Panes.OfRecord(at)
			slot = s.slotOf(end)
		}
		s.indexes[slot] = append(s.indexes[slot], int32(i))
	}
}

func (s *PaneSplitter) slotOf(end int64) int {
	slot, known := s.slots[end]
	if !known {
		slot = len(s.slots)
		s.slots[end] = slot
		s.indexes = table.Extend(s.indexes, slot+1)
		s.indexes[slot] = s.indexes[slot][:0]
	}
	return slot
}
