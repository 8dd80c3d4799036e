package stream

import (
	"slices"

	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
)

// combineByKey combines within each process, and then across them.
func combineByKey[K comparable, V, A any](in *node[Pair[K, V]], site *engine.Site, create func(V) A, add func(A, V) A, merge func(A, A) A) *node[Pair[K, A]] {
	partials := combineHere(in, site, create, add, merge)
	if in.job.shard.Alone() || in.spread != anywhere {
		return partials.at(in.spread)
	}
	return combineHere(toOwners(partials, site), site, identity, merge, merge).at(withOwner)
}

// combineHere merges the other lanes' results into the largest one's, where they
// lie. Only the keys that it lacks are shuffled.
func combineHere[K comparable, V, A any](in *node[Pair[K, V]], site *engine.Site, create func(V) A, add func(A, V) A, merge func(A, A) A) *node[Pair[K, A]] {
	job := in.job
	lanes, rest := foldOnLanes(in, site, folding[K](create, add)), newStriped[K, A](job)
	stripes := perStripe(job, func() *table.Table[K, A] { return table.Scratch[K, A](identity) })
	result := newNode[Pair[K, A]](job, site, in.cadence)
	result.finishWith(site, func(step *engine.Step) {
		tables := lanes.of(step)
		slices.SortFunc(tables, func(a, b *table.Table[K, A]) int { return b.Len() - a.Len() })
		lacking := result.emitter
		if len(tables) > 2 { // several may have a key that the largest lacks
			lacking = func(lane *engine.Lane) func([]Pair[K, A]) { return rest.sender(job, lane) }
		}
		for i := 1; i < len(tables); i++ {
			scan(step, tables[i], func(lane *engine.Lane) func([]Pair[K, A]) { return mergeInto(tables[0].View(), merge, lacking(lane)) })
		}
		if len(tables) > 0 {
			scan(step, tables[0], result.emitter)
		}
		step.Parallel(len(tables), func(_ *engine.Lane, i int) { tables[i].Reset() })
		if !rest.isEmpty(step) {
			result.eachStripe(step, func(_ *engine.Step, i int, out *output[Pair[K, A]]) {
				rest[i].drain(step, func(chunk []Pair[K, A]) { fold(stripes[i], chunk, identity, merge) })
				empty(stripes[i], out)
			})
		}
	})
	return result
}

// scan passes a table's entries to consumers that start makes, on every worker.
func scan[K comparable, V any](step *engine.Step, t *table.Table[K, V], start func(*engine.Lane) func([]Pair[K, V])) {
	size := max(taskSize, t.Bound()/(4*len(step.Lanes))+1)
	step.Parallel((t.Len()+size)/size*min(t.Len(), 1), func(lane *engine.Lane, i int) {
		view, out := t.View(), output[Pair[K, V]]{emit: start(lane)}
		for id := table.ID(max(i*size, 1)); int(id) < min((i+1)*size, t.Bound()); id++ {
			out.add(Pair[K, V]{view.Key(id), *view.At(id)})
		}
		out.flush()
	})
}

// mergeInto returns a consumer that merges pairs into a table's entries, and
// passes on those whose keys it lacks.
func mergeInto[K comparable, A any](t *table.Table[K, A], merge func(A, A) A, lacking func([]Pair[K, A])) func([]Pair[K, A]) {
	var missing []Pair[K, A]
	return func(chunk []Pair[K, A]) {
		missing = missing[:0]
		for i, id := range t.Find(table.KeysOf(chunk)) {
			if id == 0 {
				missing = append(missing, chunk[i])
			} else {
				*t.At(id) = merge(*t.At(id), chunk[i].Value)
			}
		}
		lacking(missing)
	}
}
