package keyed

import (
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
)

// A piece is some of a batch's pairs, in order, with their times if they have any. The watermark
// may release more than fit in memory, and so a batch may have several pieces.
type piece struct {
	pairs erased.Slice
	times []int64
	// end is zero for the last piece. Otherwise no later piece has a time before it.
	end int64
}

// A pieces function calls take with each piece of a batch.
type pieces func(step *engine.Step, take func(piece))

// inOrder returns a function that gives each batch of the shard's keys in order of
// arrival. If the node is timed, it gives the pairs that the watermark has passed, in
// order of time.
func inOrder[K comparable, V any](in flow.Of[flow.Pair[K, V]], site *worker.Site) pieces {
	in.Node.CheckTimes(site)
	if !in.Node.Timed {
		input := in.Node.ToOwners(site).Collect(site)
		return func(step *engine.Step, take func(piece)) { take(piece{pairs: input.Take(step)}) }
	}
	room := newWaitingRoom(flow.Stamp(in, site).Node, in.Node.Type, site, timesOf[flow.Pair[K, V]])
	due := room.release
	if !in.Node.Graph.Shard.Alone() {
		due = dueAtOwners[K, V](in.Node, site, due)
	}
	return func(step *engine.Step, take func(piece)) {
		due(step, func(stamped erased.Slice, end int64) {
			pairs, times := unzip(erased.As[flow.Stamped[flow.Pair[K, V]]](stamped))
			take(piece{erased.Of(pairs), times, end})
		})
	}
}

// A releaser calls take with each piece of a batch's stamped pairs, and that piece's end.
type releaser func(step *engine.Step, take func(stamped erased.Slice, end int64))

// dueAtOwners takes pairs to their keys' shards once they are due. They wait where
// they were read, so a waiting room can go to any shard when the job is resharded.
func dueAtOwners[K comparable, V any](in *flow.Node, site *worker.Site, due releaser) releaser {
	type sent = flow.Pair[K, flow.Stamped[V]]
	leaving := flow.StageOutput[sent](in, site).Node
	leaving.Finish(func(step *engine.Step) {
		due(step, func(stamped erased.Slice, _ int64) {
			var pairs []sent
			for _, p := range erased.As[flow.Stamped[flow.Pair[K, V]]](stamped) {
				pairs = append(pairs, sent{p.Record.Key, flow.Stamped[V]{At: p.At, Record: p.Record.Value}})
			}
			leaving.EmitAll(step, erased.Of(pairs), nil)
		})
	})
	arrived := leaving.ToOwners(site).Collect(site)
	return func(step *engine.Step, take func(erased.Slice, int64)) {
		var pairs []flow.Stamped[flow.Pair[K, V]]
		for _, p := range erased.As[sent](arrived.Take(step)) {
			pairs = append(pairs, flow.Stamped[flow.Pair[K, V]]{At: p.Value.At, Record: flow.Pair[K, V]{p.Key, p.Value.Record}})
		}
		take(erased.Of(sortByTime(pairs)), 0)
	}
}
