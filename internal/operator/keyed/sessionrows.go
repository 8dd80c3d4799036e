package keyed

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/internal/operator/stored"
)

// openSessions is the [shape] of a key's open sessions. Each is an item whose number is its start.
type openSessions[A any] struct {
	*settings
	values *codec.Codec[A]
	merge  func(A, A) A
}

// add puts a session in its place, and merges it with those that it overlaps.
func (o *openSessions[A]) add(l *list[A], s session[A]) {
	from := len(l.items)
	if from > 0 && l.items[from-1].end > s.Start { // Most sessions are a key's latest.
		from = sort.Search(from, func(i int) bool { return l.items[i].end > s.Start })
	}
	sum, until := item[A]{number: s.Start, end: s.End, value: s.Value}, from
	for ; until < len(l.items) && l.items[until].number < s.End; until++ {
		other := &l.items[until]
		if other.number <= sum.number {
			sum.number, sum.stored, sum.value = other.number, other.stored, o.merge(other.value, sum.value)
		} else {
			l.bury(other)
			sum.value = o.merge(sum.value, other.value)
		}
		sum.end = max(sum.end, other.end)
	}
	l.items = slices.Replace(l.items, from, until, sum)
	l.touch(from)
}

func (o *openSessions[A]) load(c *cell[list[A]], t *times, row *sst.Row, _ int64) error {
	_, start, subErr := checkpoint.ParseItem(row.Sub)
	value, err := stored.Decode(o.values, row.Value)
	c.value.restore(item[A]{number: start, end: row.Timer, value: value})
	c.exists, t.timer = true, o.notBeforeFloor(c.value.firstEnd())
	return cmp.Or(subErr, err)
}

func (o *openSessions[A]) write(out *stored.Writer, c *cell[list[A]], _ times, all bool) {
	c.value.write(out, 0, all, func(it *item[A]) {
		o.values.Write(out.Value(), it.value)
		out.Row.Timer, out.Row.Wake = it.end, o.notYetWoken(o.notBeforeFloor(it.end))
	})
}

func (o *openSessions[A]) settle(l *list[A]) { l.settle(o.values) }

// respan may join two sessions if the gap has grown. A shorter one cannot separate the records
// that are already combined.
func (o *openSessions[A]) respan(c *cell[list[A]], _ times, from time.Duration, _ int64) times {
	l := &c.value
	old := l.items
	l.items, l.clean = nil, 0
	for i := range old {
		l.bury(&old[i]) // The row is written again after its tombstone, unless the session is merged.
		o.add(l, session[A]{old[i].number, old[i].end + int64(o.lifetime.Span-from), old[i].value})
	}
	return times{timer: o.notBeforeFloor(l.firstEnd())}
}
