package stream

import (
	"cmp"
	"slices"
	"sort"

	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
)

// A session covers the times from Start up to End. A key's sessions are in order,
// and do not overlap. Field names are part of the format.
type session[A any] struct {
	Start, End int64
	Value      A
}

// A sessionGrower adds records to the sessions that one lane has seen.
type sessionGrower[K comparable, V, A any] struct {
	gap    int64
	create func(V) A
	add    func(A, V) A
	merge  func(A, A) A
}

func (g *sessionGrower[K, V, A]) fold(lane *engine.Lane, t *table.Table[K, []session[A]], chunk []Pair[K, V]) {
	ids := t.Insert(table.KeysOf(chunk))
	chunk, times := chunk[:len(ids)], lane.Times[:len(ids)]
	for i, id := range ids {
		sessions, at := t.At(id.Abs()), times[i]
		if n := len(*sessions); n > 0 {
			if last := &(*sessions)[n-1]; last.Start <= at && at < last.End { // as for nearly every record
				last.End, last.Value = max(last.End, at+g.gap), g.add(last.Value, chunk[i].Value)
				continue
			}
		}
		*sessions = g.place(*sessions, at, chunk[i].Value)
	}
}

// place adds a record that may begin a session, or join two.
func (g *sessionGrower[K, V, A]) place(sessions []session[A], start int64, value V) []session[A] {
	end := start + g.gap
	i := sort.Search(len(sessions), func(i int) bool { return sessions[i].End > start })
	if i == len(sessions) || sessions[i].Start >= end {
		return slices.Insert(sessions, i, session[A]{start, end, g.create(value)})
	}
	s := &sessions[i]
	s.Start, s.End, s.Value = min(s.Start, start), max(s.End, end), g.add(s.Value, value)
	if i+1 < len(sessions) && sessions[i+1].Start < s.End {
		s.End, s.Value = max(s.End, sessions[i+1].End), g.merge(s.Value, sessions[i+1].Value)
		return slices.Delete(sessions, i+1, i+2)
	}
	return sessions
}

func (g *sessionGrower[K, V, A]) unite(a, b []session[A]) []session[A] {
	if len(a) == 0 {
		return b
	}
	return g.coalesce(mergeSorted(a, b, func(a, b session[A]) int { return cmp.Compare(a.Start, b.Start) }))
}

// shift is the sessions' [shiftFunc]. A longer gap may join two, but a shorter
// one cannot part the records that are already combined.
func (g *sessionGrower[K, V, A]) shift(sessions []session[A], by, _ int64) ([]session[A], int64) {
	for i := range sessions {
		sessions[i].End += by
	}
	sessions = g.coalesce(sessions)
	return sessions, sessions[0].End
}

// coalesce joins the sessions that overlap. There is at least one, and they are in
// order of their starts.
func (g *sessionGrower[K, V, A]) coalesce(all []session[A]) []session[A] {
	united := all[:1]
	for _, next := range all[1:] {
		if last := &united[len(united)-1]; next.Start < last.End {
			last.End, last.Value = max(last.End, next.End), g.merge(last.Value, next.Value)
		} else {
			united = append(united, next)
		}
	}
	return united
}
