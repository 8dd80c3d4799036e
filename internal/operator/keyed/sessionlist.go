package keyed

import (
	"cmp"
	"slices"
	"sort"

	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/batch"
	"github.com/weirstream/weir/internal/operator/combine"
)

// A session covers the times from Start up to End. A key's sessions are in order,
// and do not overlap. Field names are part of the format.
type session[A any] struct {
	Start, End int64
	Value      A
}

// sessionLists has the operations on a key's list of sessions.
type sessionLists[K comparable, V, A any] struct {
	gap int64
	combine.Funcs[V, A]
}

// fold adds a chunk's records to the sessions that one lane has seen.
func (l *sessionLists[K, V, A]) fold(lane *worker.Lane, t table.Table[K, []session[A]], chunk []flow.Pair[K, V]) {
	ids := t.Index.Insert(table.KeysOf(chunk))
	chunk, times := chunk[:len(ids)], lane.Times[:len(ids)]
	for i, id := range ids {
		sessions, at := t.At(id.Abs()), times[i]
		if n := len(*sessions); n > 0 {
			if last := &(*sessions)[n-1]; last.Start <= at && at < last.End { // Nearly every record is such.
				last.End, last.Value = max(last.End, at+l.gap), l.Add(last.Value, chunk[i].Value)
				continue
			}
		}
		*sessions = l.place(*sessions, at, chunk[i].Value)
	}
}

// place adds a record that may begin a session, or join two.
func (l *sessionLists[K, V, A]) place(sessions []session[A], start int64, value V) []session[A] {
	end := start + l.gap
	i := sort.Search(len(sessions), func(i int) bool { return sessions[i].End > start })
	if i == len(sessions) || sessions[i].Start >= end {
		return slices.Insert(sessions, i, session[A]{start, end, l.Create(value)})
	}
	s := &sessions[i]
	s.Start, s.End, s.Value = min(s.Start, start), max(s.End, end), l.Add(s.Value, value)
	if i+1 < len(sessions) && sessions[i+1].Start < s.End {
		s.End, s.Value = max(s.End, sessions[i+1].End), l.Merge(s.Value, sessions[i+1].Value)
		return slices.Delete(sessions, i+1, i+2)
	}
	return sessions
}

func (l *sessionLists[K, V, A]) unite(a, b []session[A]) []session[A] {
	if len(a) == 0 {
		return b
	}
	return l.coalesce(batch.MergeSorted(a, b, func(a, b session[A]) int { return cmp.Compare(a.Start, b.Start) }))
}

// coalesce joins the sessions that overlap. There is at least one, and they are in
// order of their starts.
func (l *sessionLists[K, V, A]) coalesce(all []session[A]) []session[A] {
	united := all[:1]
	for _, next := range all[1:] {
		if last := &united[len(united)-1]; next.Start < last.End {
			last.End, last.Value = max(last.End, next.End), l.Merge(last.Value, next.Value)
		} else {
			united = append(united, next)
		}
	}
	return united
}
