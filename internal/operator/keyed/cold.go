package keyed

import (
	"bytes"
	"context"
	"unsafe"

	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/internal/operator/stored"
	"github.com/weirstream/weir/internal/shard"
)

// While a state is complete, no key is cold, and the functions in this file do nothing.

// A loaded key is on its way from the tree to a table.
type loaded[S any] struct {
	cell  cell[S]
	times times
}

// A rowSource calls found with some rows that have the given hashes. Each key's come together.
type rowSource func(lane *worker.Lane, view *lsm.View, among shard.Hashes, found func(*sst.Row)) error

func allRows(ctx context.Context) rowSource {
	return func(lane *worker.Lane, view *lsm.View, among shard.Hashes, found func(*sst.Row)) error {
		return view.Scan(ctx, sst.SpanOf(0, among), func(row *sst.Row) error {
			found(row)
			return lane.Err()
		})
	}
}

// read decodes a source's rows, and passes pairs of a key and a [loaded] to consume.
func (s *State[K, S]) read(lane *worker.Lane, rows rowSource, among shard.Hashes, consume flow.Consumer) {
	view := s.store.Tree.View()
	defer view.Release()
	var chunk []flow.Pair[K, loaded[S]]
	var last []byte
	lane.Fail(rows(lane, view, among, func(row *sst.Row) {
		if !bytes.Equal(row.Key, last) {
			if len(chunk) == flow.ChunkSize {
				consume(erased.Of(chunk))
				chunk = chunk[:0]
			}
			key, err := stored.Decode(s.keys, row.Key)
			lane.Fail(err)
			chunk, last = append(chunk, flow.Pair[K, loaded[S]]{key, loaded[S]{cell: cell[S]{stored: true}}}), append(last[:0], row.Key...)
		}
		l := &chunk[len(chunk)-1].Value
		lane.Fail(s.shape.load(&l.cell, &l.times, row, view.Horizon()))
	}))
	consume(erased.Of(chunk))
}

// admit adds to a stripe the loaded keys that it lacks.
func (s *State[K, S]) admit(stripe *stripe[K, S], pairs erased.Slice) {
	before, chunk := stripe.Index.Len(), erased.As[flow.Pair[K, loaded[S]]](pairs)
	for i, id := range stripe.Index.Insert(table.KeysIn(pairs)) {
		if id < 0 {
			*stripe.At(-id) = chunk[i].Value.cell
			stripe.setTimes(-id, chunk[i].Value.times)
			s.schedule(stripe, -id)
		}
	}
	s.cold.Add(int64(before - stripe.Index.Len()))
}

// warm loads a few more of the cold keys, if they all fit, so that in the end no batch has to look
// any up. A run's first batch waits for that only if they are few.
func (s *State[K, S]) warm(step *engine.Step) {
	some := s.nextToWarm(step, int(unsafe.Sizeof(table.Entry[cell[S]]{})))
	if len(some) == 0 {
		return
	}
	g := s.Graph()
	byStripe := g.NewStripes(erased.TypeOf[flow.Pair[K, loaded[S]]]())
	step.Parallel(len(some), func(lane *worker.Lane, i int) {
		s.read(lane, allRows(step.Context), some[i], byStripe.Sender(lane, g.NewRouter(table.NewHasher[K]())))
	})
	step.Parallel(len(s.stripes), func(_ *worker.Lane, i int) {
		byStripe[i].Drain(step, func(chunk erased.Slice) { s.admit(s.stripes[i], chunk) })
	})
	if len(s.warming) == 0 {
		s.store.Complete = true
		s.cold.Store(0)
	}
}

func (s *settings) nextToWarm(step *engine.Step, entryBytes int) (some []shard.Hashes) {
	if s.store.Complete || s.passing > 0 || !s.running && !s.store.IsSmall(step) {
		return nil
	}
	if size, keys := s.store.Tree.Size(), int(s.cold.Load()); len(s.warming) == 0 {
		live := size.Bytes
		if !s.hasSubs() { // Any rows beyond one for each key have been replaced.
			live = min(live, size.Bytes/max(size.Rows, 1)*keys)
		}
		if s.store.Fits(step, live+keys*entryBytes) {
			s.warming = s.store.Slices(step, size.Bytes)
		}
	}
	n := min(len(s.warming), len(step.Lanes))
	some, s.warming = s.warming[:n], s.warming[n:]
	return some
}

// eachColdKey visits all the cold keys, a stripe of them at a time, and saves what that changes.
func (s *State[K, S]) eachColdKey(step *engine.Step, visit visitor[K, S]) {
	if !s.store.Complete {
		s.visitCold(step, s.store.Tree.Size().Bytes, allRows(step.Context), visit)
	}
}

// visitCold is eachColdKey for the keys of a source, whose rows have about so many bytes.
func (s *State[K, S]) visitCold(step *engine.Step, bytes int, rows rowSource, visit visitor[K, S]) {
	parts := s.store.Slices(step, bytes)
	step.Parallel(len(parts), func(lane *worker.Lane, i int) {
		scratch, held := s.newPassingStripe(), make([]*table.Index, len(s.stripes))
		for i, stripe := range s.stripes {
			held[i] = stripe.Index.View()
		}
		s.read(lane, rows, parts[i], withoutHeld(s.Graph(), held, func(chunk erased.Slice) { s.admit(scratch, chunk) }))
		if lane.Err() != nil {
			return
		}
		visit(lane, scratch)
		s.writeChanged(s.store.Writer(step, lane), scratch)
		s.forget(scratch)
	})
	s.store.Save(step)
}

// withoutHeld returns a consumer that passes on the pairs whose keys are not in their stripe's table.
func withoutHeld(g *flow.Graph, tables []*table.Index, consume flow.Consumer) flow.Consumer {
	router := g.NewRouter(tables[0].Hasher)
	var indexes []int32
	var rest erased.Slice
	return func(chunk erased.Slice) {
		router.Route(chunk, func(stripe int, part erased.Slice) {
			indexes = indexes[:0]
			for i, id := range tables[stripe].Find(table.KeysIn(part)) {
				if id == 0 {
					indexes = append(indexes, int32(i))
				}
			}
			rest = rest.Sub(0, 0).Pick(part, indexes)
			consume(rest)
		})
	}
}

// advance comes once the keys in memory have had their deadlines handled up to a time. It has
// wake do the same for the cold keys that need it, and lets the other rows expire.
func (s *State[K, S]) advance(step *engine.Step, until int64, wake visitor[K, S]) {
	period := sst.Period{After: s.store.Memo.Woken, Until: min(until, flow.FarFuture)}
	if period.Until <= period.After {
		return
	}
	s.store.Memo.Woken = period.Until
	if bytes := s.wakingBytes(step, period); bytes > 0 {
		s.visitCold(step, bytes, s.wakingRows(step.Context, period), wake)
	}
	if s.expiresByHorizon() {
		s.store.Tree.Expire(period.Until - int64(min(s.ttl, flow.FarFuture)))
	}
}

func (s *settings) wakingBytes(step *engine.Step, period sst.Period) int {
	if s.store.Complete {
		return 0
	}
	view := s.store.Tree.View()
	defer view.Release()
	bytes, err := view.WakingBytes(step.Context, period)
	step.Fail(err)
	return bytes
}

func (s *settings) wakingRows(ctx context.Context, period sst.Period) rowSource {
	return func(lane *worker.Lane, view *lsm.View, among shard.Hashes, found func(*sst.Row)) error {
		lookup := s.store.Lookup(lane.Index)
		lookup.HasSubs = s.hasSubs()
		return view.Waking(ctx, lookup, period, among, found)
	}
}
