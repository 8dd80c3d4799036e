package keyed

import (
	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/internal/operator/stored"
)

// Format version 1 stored a key's sessions, or all of its values in a join, as one keyed state.

// upgradeLists has such an entry, whose values are of type Old, rewritten as a row for each item.
func upgradeLists[K comparable, S, Old any](state *State[K, S], split func(old Old, add func(side byte, number int64, row sst.Row)) error) {
	old, _ := codec.For[Old]() // An error would have been one for the rows too.
	from := state.store.Layout
	from.Kind, from.Value = checkpoint.KeyedState, old.Schema
	state.store.Upgrade = &checkpoint.Upgrade{From: from, Rewrite: func(row *sst.Row, add func(*sst.Row)) error {
		value, err := stored.Decode(old, row.Value)
		if err != nil {
			return err
		}
		return split(value, func(side byte, number int64, item sst.Row) {
			item.Key, item.Sub = row.Key, checkpoint.AppendItem(nil, side, number)
			add(&item)
		})
	}}
}

type (
	joinVersion1[V, W any] struct {
		Lefts  []valueVersion1[V]
		Rights []valueVersion1[W]
	}
	valueVersion1[V any] struct {
		Until   int64
		Value   V
		Matched bool
	}
)

// fromVersion1 gives no row a wake. If the join needs them, its lifetime differs from the stored
// one, and so its first batch writes every row again.
func (j *spanJoin[K, V, W]) fromVersion1(old joinVersion1[V, W], add func(byte, int64, sst.Row)) error {
	var w codec.Writer
	addValue := func(side byte, i int, until int64, value joinRow[V, W]) {
		w.Bytes = w.Bytes[:0]
		j.rows.Write(&w, value)
		add(side, int64(i), sst.Row{Value: w.Bytes, Touched: max(until, 1)})
	}
	for i, left := range old.Lefts {
		addValue(leftSide, i, left.Until, joinRow[V, W]{Left: left.Value, Matched: left.Matched})
	}
	for i, right := range old.Rights {
		addValue(rightSide, i, right.Until, joinRow[V, W]{Right: right.Value})
	}
	return w.Err
}

func (o *openSessions[A]) fromVersion1(old []session[A], add func(byte, int64, sst.Row)) error {
	var w codec.Writer
	for _, s := range old {
		w.Bytes = w.Bytes[:0]
		o.values.Write(&w, s.Value)
		add(0, s.Start, sst.Row{Value: w.Bytes, Timer: s.End, Wake: s.End})
	}
	return w.Err
}
