package keyed

import (
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/stored"
)

// JoinWithin gives f of every two values that have the same key and are at most a span
// apart in event time. If keepLeft is set, it also gives f of each left value that found
// no match, with false.
func JoinWithin[K comparable, V, W, R any](left flow.Of[flow.Pair[K, V]], right flow.Of[flow.Pair[K, W]], site *worker.Site, span time.Duration, keepLeft bool, f func(V, W, bool) R) flow.Of[flow.Pair[K, R]] {
	left.Node.NeedTimes(site)
	right.Node.NeedTimes(site)
	if span < 0 || span >= flow.FarFuture {
		left.Node.Graph.Refusef(site, "the span %v is out of range; try time.Minute", span)
	}
	sides := flow.Union(site,
		flow.MapValues(left, site, func(v V) side[V, W] { return side[V, W]{Left: v} }).Node,
		flow.MapValues(right, site, func(w W) side[V, W] { return side[V, W]{Right: w, IsRight: true} }).Node)
	j := newSpanJoin[K, V, W](flow.Of[flow.Pair[K, side[V, W]]]{Node: sides}, site, span, keepLeft)
	return flow.Fuse(j, site, func(out *flow.Output[flow.Pair[K, R]], chunk []matches[K, V, W]) {
		for i := range chunk {
			m := &chunk[i]
			for j := range m.rights {
				out.Add(flow.Pair[K, R]{m.key, f(m.next.Left, m.rights[j].value, true)})
			}
			for j := range m.lefts {
				if left := &m.lefts[j]; m.next.IsRight || !left.matched {
					out.Add(flow.Pair[K, R]{m.key, f(left.value, m.next.Right, m.next.IsRight)})
				}
			}
		}
	})
}

// A side is a value from either stream. Its field names are part of the format.
type side[V, W any] struct {
	Left    V
	Right   W
	IsRight bool
}

// joinState has a key's values, oldest first.
type joinState[V, W any] struct {
	lefts  list[V]
	rights list[W]
}

// matches are a new value and those of the other side that it meets. If there is no new value,
// the lefts have ended. They point into the key's lists, so a hot key's results take no memory
// until they are emitted.
type matches[K comparable, V, W any] struct {
	key    K
	next   side[V, W]
	lefts  []item[V]
	rights []item[W]
}

// A spanJoin is the [shape] of a join's state, with the functions of its mapper.
type spanJoin[K comparable, V, W any] struct {
	*settings
	span     time.Duration
	keepLeft bool
	rows     *codec.Codec[joinRow[V, W]]
	lefts    *codec.Codec[V]
	rights   *codec.Codec[W]
}

func newSpanJoin[K comparable, V, W any](in flow.Of[flow.Pair[K, side[V, W]]], site *worker.Site, span time.Duration, keepLeft bool) flow.Of[matches[K, V, W]] {
	input, codecs := inOrder(in, site), stored.NewCodecs[K, joinRow[V, W]](in.Node.Graph, site)
	state := newState[K, joinState[V, W]](in.Node, site, codecs.Keys, codecs.Layout(checkpoint.Join))
	j := &spanJoin[K, V, W]{settings: &state.settings, span: span, keepLeft: keepLeft, rows: codecs.Values}
	j.lefts, _ = codec.For[V]() // An error would have been one for the rows too.
	j.rights, _ = codec.For[W]()
	state.shape = j
	state.setSpan(span, keepLeft)
	upgradeLists(state, j.fromVersion1)
	m := newMapper(state, input, j.match)
	m.OnTimer, m.flushes = j.expire, true
	return m.Result
}

// match pairs a new value with those of the other side. It passes over values whose
// span has ended, which may still be there if a new run has shortened the span.
func (j *spanJoin[K, V, W]) match(key K, next side[V, W], state *Handle[joinState[V, W]]) matches[K, V, W] {
	held, m := &state.value, matches[K, V, W]{key: key, next: next}
	end := state.now + int64(j.span)
	if next.IsRight {
		first := firstLasting(held.lefts.items, state.now)
		m.lefts = held.lefts.items[first:]
		for i := range m.lefts {
			if !m.lefts[i].matched {
				m.lefts[i].matched = true
				held.lefts.touch(first + i)
			}
		}
		appendValue(&held.rights, item[W]{end: end, value: next.Right})
	} else {
		m.rights = held.rights.items[firstLasting(held.rights.items, state.now):]
		appendValue(&held.lefts, item[V]{end: end, value: next.Left, matched: len(m.rights) > 0})
	}
	keepJoin(state)
	return m
}

// appendValue numbers the values of one side in order. The numbers start again whenever the side is empty.
func appendValue[V any](l *list[V], it item[V]) {
	if n := len(l.items); n > 0 {
		it.number = l.items[n-1].number + 1
	}
	l.items = append(l.items, it)
	l.touch(len(l.items) - 1)
}

// firstLasting returns the index of the first value that a record of a given time can still match.
func firstLasting[V any](items []item[V], at int64) (i int) {
	for i < len(items) && items[i].end < at {
		i++
	}
	return i
}

func (j *spanJoin[K, V, W]) expire(key K, state *Handle[joinState[V, W]]) matches[K, V, W] {
	held, m := &state.value, matches[K, V, W]{key: key}
	ended := firstLasting(held.lefts.items, state.now+1)
	if j.keepLeft {
		m.lefts = held.lefts.items[:ended]
		for i := range m.lefts {
			if left := &m.lefts[i]; !left.matched || left.dirty { // Its row wakes, and so does not expire.
				held.lefts.bury(left)
			}
		}
	}
	held.lefts.dropFirst(ended)
	held.rights.dropFirst(firstLasting(held.rights.items, state.now+1))
	keepJoin(state)
	return m
}

// keepJoin stores the values, with a timer for the oldest.
func keepJoin[V, W any](state *Handle[joinState[V, W]]) {
	state.written, state.exists, state.timer = true, false, 0
	if first := state.value.firstEnd(); first != engine.Never {
		state.exists, state.timer = true, min(max(first, 1), flow.FarFuture)
	}
}

func (s *joinState[V, W]) firstEnd() int64 { return min(s.lefts.firstEnd(), s.rights.firstEnd()) }
