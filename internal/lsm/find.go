package lsm

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/internal/shard"
)

// A Lookup finds many keys together. It sorts them, so that each block is read once, and keeps
// its buffers for the next lookup. The zero value is ready to use.
type Lookup struct {
	// Keys are those to find. Finding them empties it.
	Keys sst.Keys
	// HasSubs says that a key may have several rows.
	HasSubs bool
	// Touch is as in [sst.Finder].
	Touch func(id int32) byte

	finder sst.Finder
}

// Find calls found with the ID of each key that has a tag, and each of its live rows. Those of one
// key come together, in order.
func (v *View) Find(ctx context.Context, l *Lookup, tag int64, found func(id int32, row *sst.Row)) error {
	defer l.Keys.Reset()
	if l.Keys.Len() == 0 {
		return nil
	}
	l.finder.Tag, l.finder.Keys, l.finder.Touch = tag, &l.Keys, l.Touch
	probes := l.Keys.Sorted()
	if err := v.prefetch(ctx, l, probes); err != nil {
		return err
	}
	if l.HasSubs {
		return v.findAll(ctx, l, probes, found)
	}
	return v.findNewest(ctx, l, probes, found)
}

// prefetch downloads what a lookup needs of the files that are not on the local disk yet.
func (v *View) prefetch(ctx context.Context, l *Lookup, probes []sst.Probe) error {
	var remote []*file
	for f := range v.files {
		if segment, _ := f.Place(); segment.IsRemote() {
			remote = append(remote, f)
		}
	}
	return eachAtOnce(remote, func(f *file) error {
		finder := sst.Finder{Tag: l.finder.Tag, Keys: &l.Keys}
		return finder.Prefetch(ctx, f.File, probes)
	})
}

// findNewest goes from the newest layer to the oldest, and stops looking for each key once it
// has a row.
func (v *View) findNewest(ctx context.Context, l *Lookup, probes []sst.Probe, found func(int32, *sst.Row)) error {
	var done []int
	take := func(probe int, row *sst.Row) {
		done = append(done, probe)
		if row.IsLive(v.horizon) {
			found(probes[probe].ID, row)
		}
	}
	for _, layer := range slices.Backward(v.layers) {
		for _, f := range layer {
			if err := l.finder.Find(ctx, f.File, probes, take); err != nil {
				return err
			}
		}
		probes, done = without(probes, slices.Compact(done)), done[:0]
	}
	return nil
}

// without removes, in place, the probes at some indexes, which are in order.
func without(probes []sst.Probe, indexes []int) []sst.Probe {
	for i, index := range indexes {
		until := len(probes)
		if i+1 < len(indexes) {
			until = indexes[i+1]
		}
		copy(probes[index-i:], probes[index+1:max(until, index+1)])
	}
	return probes[:len(probes)-len(indexes)]
}

// findAll gathers the keys' rows from every layer, and keeps the newest for each sub-key.
func (v *View) findAll(ctx context.Context, l *Lookup, probes []sst.Probe, found func(int32, *sst.Row)) error {
	type hit struct {
		probe int
		row   sst.Row
	}
	var hits []hit
	var room []byte
	keep := func(data []byte) []byte {
		if len(data) > cap(room)-len(room) {
			room = make([]byte, 0, max(len(data), 16<<10))
		}
		room = append(room, data...)
		return room[len(room)-len(data):]
	}
	take := func(probe int, row *sst.Row) {
		copied := *row
		copied.Key, copied.Sub, copied.Value = keep(row.Key), keep(row.Sub), keep(row.Value)
		hits = append(hits, hit{probe, copied})
	}
	for f := range v.files {
		if err := l.finder.Find(ctx, f.File, probes, take); err != nil {
			return err
		}
	}

	order := make([]int, len(hits))
	for i := range order {
		order[i] = i
	}
	compare := func(i, j int) int {
		return cmp.Or(cmp.Compare(hits[i].probe, hits[j].probe), bytes.Compare(hits[i].row.Sub, hits[j].row.Sub))
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(compare(i, j), j-i) }) // Newer rows go first.
	for _, i := range slices.CompactFunc(order, func(i, j int) bool { return compare(i, j) == 0 }) {
		if h := &hits[i]; h.row.IsLive(v.horizon) {
			found(probes[h.probe].ID, &h.row)
		}
	}
	return nil
}

// WakingBytes returns at least about the size of the rows that wake in a period.
func (v *View) WakingBytes(ctx context.Context, p sst.Period) (total int, _ error) {
	for f := range v.files {
		bytes, err := f.WakingBytes(ctx, p)
		if err != nil {
			return 0, err
		}
		total += bytes
	}
	return total, nil
}

// Waking is Find for the keys, among some hashes, that wake in a period. It may also give keys
// whose wake has since been moved.
func (v *View) Waking(ctx context.Context, l *Lookup, p sst.Period, among shard.Hashes, found func(*sst.Row)) error {
	defer l.Keys.Reset()
	for _, layer := range v.layers {
		for _, f := range layer.within(sst.SpanOf(0, among)) {
			if err := f.Waking(ctx, p, among, func(row *sst.Row) { l.Keys.Add(row.Key, 0) }); err != nil {
				return err
			}
		}
	}
	return v.Find(ctx, l, 0, func(_ int32, row *sst.Row) { found(row) })
}
