package keyed

import (
	"cmp"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/internal/operator/stored"
)

// A joinRow is the value of the row for one value of a join. The row's Touched is when that ends,
// so the tree's horizon drops it, unless it must be emitted then. Field names are part of the format.
type joinRow[V, W any] struct {
	Left    V    `cbor:",omitzero"`
	Right   W    `cbor:",omitzero"`
	Matched bool `cbor:",omitzero"`
}

const leftSide, rightSide = 0, 1

func (j *spanJoin[K, V, W]) load(c *cell[joinState[V, W]], t *times, row *sst.Row, _ int64) error {
	side, number, subErr := checkpoint.ParseItem(row.Sub)
	r, err := stored.Decode(j.rows, row.Value)
	if side == leftSide {
		c.value.lefts.restore(item[V]{number: number, end: row.Touched, value: r.Left, matched: r.Matched})
	} else {
		c.value.rights.restore(item[W]{number: number, end: row.Touched, value: r.Right})
	}
	c.exists, t.timer = true, j.notBeforeFloor(c.value.firstEnd())
	return cmp.Or(subErr, err)
}

func (j *spanJoin[K, V, W]) write(out *stored.Writer, c *cell[joinState[V, W]], _ times, all bool) {
	c.value.lefts.write(out, leftSide, all, func(it *item[V]) {
		j.rows.Write(out.Value(), joinRow[V, W]{Left: it.value, Matched: it.matched})
		out.Row.Touched = max(it.end, 1)
		if j.keepLeft && !it.matched {
			out.Row.Wake = j.notYetWoken(j.notBeforeFloor(it.end))
		}
	})
	c.value.rights.write(out, rightSide, all, func(it *item[W]) {
		j.rows.Write(out.Value(), joinRow[V, W]{Right: it.value})
		out.Row.Touched = max(it.end, 1)
	})
}

func (j *spanJoin[K, V, W]) settle(held *joinState[V, W]) {
	held.lefts.settle(j.lefts)
	held.rights.settle(j.rights)
}

// respan knows that every value is from before the watermark, which bounds its end even if the
// span that it was stored with is not known.
func (j *spanJoin[K, V, W]) respan(c *cell[joinState[V, W]], _ times, from time.Duration, _ int64) times {
	by, latest := int64(j.span-from), j.floor-1+int64(j.span)
	shiftValues(&c.value.lefts, by, latest)
	shiftValues(&c.value.rights, by, latest)
	return times{timer: j.notBeforeFloor(c.value.firstEnd())}
}

func shiftValues[V any](l *list[V], by, latest int64) {
	for i := range l.items {
		l.items[i].end = min(l.items[i].end+by, latest)
		l.touch(i)
	}
}
