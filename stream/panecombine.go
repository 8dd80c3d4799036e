package stream

import (
	"iter"
	"slices"

	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
)

// combineByPane is combine for a timed node. Its partial results are those of a
// key and a pane, stamped with the pane's end.
func combineByPane[K comparable, V, A any](in *node[Pair[K, V]], site *engine.Site, t *timeline, create func(V) A, add func(A, V) A, merge func(A, A) A) striped[K, stamped[A]] {
	const tableCost = 1 << 10
	c, lanes := newCombiner(folding[K](create, add)), make([]map[int64]*table.Table[K, A], in.job.lanes())
	c.hold = (*engine.Lane).Hold // these tables go with their batch
	in.consume(site, func(lane *engine.Lane) func([]Pair[K, V]) {
		tables, splitter := map[int64]*table.Table[K, A]{}, paneSplitter[Pair[K, V]]{timeline: t}
		lanes[lane.Index] = tables
		return func(chunk []Pair[K, V]) {
			for end, pairs := range splitter.split(chunk, lane.Times) {
				if tables[end] == nil {
					tables[end] = table.Scratch[K, A](c.ownKey)
					if before := tables[end-int64(t.width)]; before != nil { // the best guess at its size
						tables[end].Reserve(before.Len())
					}
					lane.Hold(tableCost)
				}
				c.fold(lane, tables[end], pairs)
			}
		}
	})
	return shuffleAtSeal(in, site, func(step *engine.Step, send sender[Pair[K, stamped[A]]]) {
		var panes []stamped[*table.Table[K, A]]
		for end, tables := range takePanes(step, lanes) {
			if !in.job.shard.Alone() {
				tables = mergeTables(step, tables, merge)
			}
			for _, partials := range tables {
				panes = append(panes, stamped[*table.Table[K, A]]{end, partials})
			}
		}
		slices.SortFunc(panes, byTime)
		parts := slices.Collect(slices.Chunk(panes, len(panes)/(4*len(step.Lanes))+1))
		step.Parallel(len(parts), func(lane *engine.Lane, i int) {
			out := send(lane)
			for _, pane := range parts[i] {
				for id, value := range pane.Record.All() {
					out.add(Pair[K, stamped[A]]{pane.Record.Key(id), stamped[A]{pane.At, *value}})
				}
			}
			out.flush()
		})
	})
}

// takePanes returns what the lanes of a batch have for each pane, and empties them.
func takePanes[T any](step *engine.Step, lanes []map[int64]T) map[int64][]T {
	panes := map[int64][]T{}
	for _, lane := range step.Lanes {
		for end, partials := range lanes[lane.Index] {
			panes[end] = append(panes[end], partials)
		}
		clear(lanes[lane.Index])
	}
	return panes
}

// A paneSplitter sorts the records of a chunk by pane.
type paneSplitter[T any] struct {
	*timeline
	parts [][]T
	index map[int64]int // into parts, by the pane's end
}

// split yields each pane that some window holds, with its records in order.
func (s *paneSplitter[T]) split(chunk []T, times []int64) iter.Seq2[int64, []T] {
	return func(yield func(int64, []T) bool) {
		times = times[:len(chunk)]
		if end, held := s.paneOf(slices.Min(times)); slices.Max(times) < end {
			_ = held && yield(end, chunk)
			return
		}
		s.deal(chunk, times)
		for end, i := range s.index {
			if _, held := s.paneAt(end); held && !yield(end, s.parts[i]) {
				return
			}
		}
	}
}

func (s *paneSplitter[T]) deal(chunk []T, times []int64) {
	if clear(s.index); s.index == nil {
		s.index = map[int64]int{}
	}
	for part, end, i := 0, int64(0), 0; i < len(chunk); i++ {
		if at := times[i]; at >= end || at < end-int64(s.width) {
			end, _ = s.paneOf(at)
			part = s.part(end)
		}
		s.parts[part] = append(s.parts[part], chunk[i])
	}
}

func (s *paneSplitter[T]) part(end int64) int {
	part, known := s.index[end]
	if !known {
		part = len(s.index)
		s.index[end], s.parts = part, table.Extend(s.parts, part+1)
		s.parts[part] = s.parts[part][:0]
	}
	return part
}

// runs cuts records wherever of gives something else.
func runs[T any, C comparable](records []T, of func(T) C) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for len(records) > 0 {
			n, first := 1, of(records[0])
			for n < len(records) && of(records[n]) == first {
				n++
			}
			if !yield(records[:n]) {
				return
			}
			records = records[n:]
		}
	}
}
