package stream

import "github.com/weirstream/weir/internal/engine"

// Join gives f of every two values, one from each stream, that have the same
// key in the same batch. The streams must emit with the same period.
func (s Keyed[K, V]) Join[W, R any](other Keyed[K, W], f func(V, W) R) Keyed[K, R] {
	return keyed(join(s.node, other.node, "Join", 0, func(v V, _ bool, w W, _ bool) R { return f(v, w) }))
}

// LeftOuterJoin is Join, and also gives f of each of this stream's values whose
// key the other lacks, with hasRight false.
func (s Keyed[K, V]) LeftOuterJoin[W, R any](other Keyed[K, W], f func(left V, right W, hasRight bool) R) Keyed[K, R] {
	return keyed(join(s.node, other.node, "LeftOuterJoin", keepLeft, func(v V, _ bool, w W, hasW bool) R { return f(v, w, hasW) }))
}

// RightOuterJoin is Join, and also gives f of each of the other's values whose
// key this stream lacks, with hasLeft false.
func (s Keyed[K, V]) RightOuterJoin[W, R any](other Keyed[K, W], f func(left V, hasLeft bool, right W) R) Keyed[K, R] {
	return keyed(join(s.node, other.node, "RightOuterJoin", keepRight, func(v V, hasV bool, w W, _ bool) R { return f(v, hasV, w) }))
}

// FullOuterJoin is Join, and also gives f of each value of either stream whose
// key the other lacks.
func (s Keyed[K, V]) FullOuterJoin[W, R any](other Keyed[K, W], f func(left V, hasLeft bool, right W, hasRight bool) R) Keyed[K, R] {
	return keyed(join(s.node, other.node, "FullOuterJoin", keepLeft|keepRight, f))
}

// CoGroup gives, for each key in either stream's batch, f of its values in both.
// The slices are in order, and are f's to change or keep.
func (s Keyed[K, V]) CoGroup[W, R any](other Keyed[K, W], f func(left []V, right []W) R) Keyed[K, R] {
	return keyed(coGroup(s.node, other.node, "CoGroup", func(out *output[Pair[K, R]], key K, left []V, right []W) {
		out.add(Pair[K, R]{key, f(left, right)})
	}).at(withOwner))
}

// An outer says which unmatched values a join keeps.
type outer int

const (
	keepLeft outer = 1 << iota
	keepRight
)

func join[K comparable, V, W, R any](left *node[Pair[K, V]], right *node[Pair[K, W]], operator string, keep outer, f func(V, bool, W, bool) R) *node[Pair[K, R]] {
	noLeft, noRight := make([]V, 1), make([]W, 1)
	return coGroup(left, right, operator, func(out *output[Pair[K, R]], key K, vs []V, ws []W) {
		hasLeft, hasRight := vs != nil, ws != nil
		if !hasRight && keep&keepLeft != 0 {
			ws = noRight
		}
		if !hasLeft && keep&keepRight != 0 {
			vs = noLeft
		}
		for _, v := range vs {
			for _, w := range ws {
				out.add(Pair[K, R]{key, f(v, hasLeft, w, hasRight)})
			}
		}
	}).at(withOwner)
}

func coGroup[K comparable, V, W, U any](left *node[Pair[K, V]], right *node[Pair[K, W]], operator string, f func(*output[U], K, []V, []W)) *node[U] {
	job, site := left.job, newSite(operator)
	lefts, rights, tables := scatter(left, site), scatter(right, site), perStripe(job, newKeySet[K])
	result := newNode[U](job, site, meet(job, site, left.cadence, right))
	result.finishStripes(site, func(step *engine.Step, stripe int, out *output[U]) {
		keys := tables[stripe]
		vs, ws := group(step, lefts[stripe], keys), group(step, rights[stripe], keys)
		for id := range keys.All() {
			f(out, keys.Key(id), vs.of(id), ws.of(id))
		}
		keys.Reset()
	})
	return result
}
