package keyed

import (
	"reflect"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/data/grid"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/statelog"
)

// inOrder returns a function that gives each batch of the shard's keys in order of
// arrival. If the node is timed, it gives the pairs that the watermark has passed, in
// order of time, and their times.
func inOrder[K comparable, V any](in flow.Of[flow.Pair[K, V]], site *worker.Site) func(*engine.Step) ([]flow.Pair[K, V], []int64) {
	in.Node.CheckTimes(site)
	if !in.Node.Timed {
		take := flow.Collect(flow.Of[flow.Pair[K, V]]{Node: in.Node.ToOwners(site)}, site)
		return func(step *engine.Step) ([]flow.Pair[K, V], []int64) { return take(step), nil }
	}
	room := newWaitingRoom(flow.Stamp(in, site).Node, in.Node.Type, site, timesOf[flow.Pair[K, V]])
	due := func(*engine.Step) []flow.Stamped[flow.Pair[K, V]] {
		return erased.As[flow.Stamped[flow.Pair[K, V]]](room.takeDue())
	}
	if !in.Node.Graph.Shard.Alone() {
		due = dueAtOwners(in.Node, site, due)
	}
	return func(step *engine.Step) ([]flow.Pair[K, V], []int64) { return unzip(due(step)) }
}

// dueAtOwners takes pairs to their keys' shards once they are due. They wait where
// they were read, so a waiting room can go to any shard when the job is resharded.
func dueAtOwners[K comparable, V any](in *flow.Node, site *worker.Site, due func(*engine.Step) []flow.Stamped[flow.Pair[K, V]]) func(*engine.Step) []flow.Stamped[flow.Pair[K, V]] {
	type sent = flow.Pair[K, flow.Stamped[V]]
	leaving := flow.StageOutput[sent](in, site).Node
	leaving.Finish(func(step *engine.Step) {
		var pairs []sent
		for _, p := range due(step) {
			pairs = append(pairs, sent{p.Record.Key, flow.Stamped[V]{At: p.At, Record: p.Record.Value}})
		}
		leaving.EmitAll(step, erased.Of(pairs), nil)
	})
	arrived := leaving.ToOwners(site).Collect(site)
	return func(step *engine.Step) (pairs []flow.Stamped[flow.Pair[K, V]]) {
		for _, p := range erased.As[sent](arrived.Take(step)) {
			pairs = append(pairs, flow.Stamped[flow.Pair[K, V]]{At: p.Value.At, Record: flow.Pair[K, V]{p.Key, p.Value.Record}})
		}
		return sortByTime(pairs)
	}
}

// A waitingRoom holds stamped records until the watermark passes them, and then gives
// them out in order of time. Its log has those that outlast their batch. Each frame
// is tagged with a time after all of its own.
type waitingRoom struct {
	typ     erased.Type
	timesOf func(records erased.Slice) []int64
	codec   *codec.Untyped
	input   *flow.Buffer

	seconds []int64 // those that have records, in order
	// records has each second's in parts, so that a crowded one is not copied as it grows.
	records map[int64][]erased.Slice
	count   int
	weight  int // about the bytes of a record
	due     erased.Slice
}

// newWaitingRoom is given the type of the pairs as the user knows it. A value may hold
// such pairs in turn, and the stored schema says so only if the types are identical.
func newWaitingRoom(in *flow.Node, pairs erased.Type, of *worker.Site, timesOf func(erased.Slice) []int64) *waitingRoom {
	g, site := in.Graph, in.Graph.NamedSite(of.Operator, of.Name+checkpoint.Waiting)
	c, err := codec.Of(reflect.StructOf([]reflect.StructField{{Name: "At", Type: reflect.TypeFor[int64]()}, {Name: "Record", Type: pairs.Reflect()}}))
	statelog.Check(g, of, err)
	r := &waitingRoom{typ: in.Type, timesOf: timesOf, codec: c, input: in.Collect(of), records: map[int64][]erased.Slice{}}
	g.Plan.States = append(g.Plan.States, &engine.State{
		Site: site, Of: of, Restore: r.restore, BytesWaiting: func() int { return r.count * r.weight },
		Layout: checkpoint.Layout{Kind: checkpoint.RecordWindow, Value: c.Schema, Window: "until the watermark", EventTime: true},
	})
	g.AddStage(site, func(step *engine.Step) {
		if in.Timing.Fires(step) {
			change := r.admit(step)
			r.release(step)
			change.Save(r.count, step.Watermark)
		}
	})
	return r
}

func (r *waitingRoom) takeDue() (due erased.Slice) {
	due, r.due = r.due, erased.Slice{}
	return due
}

// admit adds a batch's records, and logs those that must wait for a later batch.
func (r *waitingRoom) admit(step *engine.Step) *statelog.Change {
	parts := slices.Collect(r.input.Take(step).Chunks(flow.TaskSize))
	change := statelog.NewAppend(step, len(parts))
	step.Parallel(len(parts), func(_ *worker.Lane, i int) {
		times := r.timesOf(parts[i])
		var staying erased.Slice
		for from, until := range flow.Runs(times, func(at *int64) bool { return *at >= step.Watermark }) {
			if times[from] >= step.Watermark {
				r.codec.Detach(parts[i].Sub(from, until))
				staying = staying.Append(parts[i].Sub(from, until))
			}
		}
		if staying.Len() > 0 {
			change.Write(i, slices.Max(times)+1, func(out *statelog.Framer) { r.codec.WriteAll(out.Next(), staying) })
		}
	})
	for _, part := range parts {
		r.add(part)
	}
	return change
}

func (r *waitingRoom) add(records erased.Slice) {
	times := r.timesOf(records)
	for from, until := range flow.Runs(times, secondOf) {
		second := secondOf(&times[from])
		if i, found := slices.BinarySearch(r.seconds, second); !found {
			r.seconds = slices.Insert(r.seconds, i, second)
		}
		parts := r.records[second]
		if len(parts) == 0 || parts[len(parts)-1].Len() >= flow.TaskSize {
			parts = append(parts, erased.Slice{})
		}
		parts[len(parts)-1] = parts[len(parts)-1].Append(records.Sub(from, until))
		r.records[second] = parts
	}
	r.count += records.Len()
	r.weight = records.Weigh() / max(records.Len(), 1)
}

func secondOf(at *int64) int64 { return grid.Floor(*at, time.Second) }

// release sets due. It leaves out the records that an earlier run gave out, and that
// the log still had.
func (r *waitingRoom) release(step *engine.Step) {
	until := step.Watermark
	if step.Kind.Flushes() {
		until = flow.FarFuture
	}
	n, _ := slices.BinarySearch(r.seconds, until)
	sorted, times := make([]erased.Slice, n), make([][]int64, n)
	step.Parallel(n, func(_ *worker.Lane, i int) {
		all := erased.Concat(r.records[r.seconds[i]])
		times[i] = r.timesOf(all)
		sorted[i] = sortBy(times[i], all)
	})
	var due []erased.Slice
	for i, second := range r.seconds[:n] {
		from, _ := slices.BinarySearch(times[i], step.Floor)
		end, _ := slices.BinarySearch(times[i], until)
		due = append(due, sorted[i].Sub(from, end))
		r.count -= end
		r.records[second] = []erased.Slice{sorted[i].Sub(end, len(times[i]))}
		if end == len(times[i]) {
			delete(r.records, second)
			r.seconds = r.seconds[1:]
		}
	}
	r.due = erased.Concat(due)
}

func (r *waitingRoom) restore(frame checkpoint.Frame) error {
	return flow.Decode(frame.Data, r.typ, r.codec.Read, r.add)
}
