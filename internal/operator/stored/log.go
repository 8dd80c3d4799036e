package stored

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/sst"
)

// A Log keeps records by tag, in order of arrival, until their tag expires. Memory has all of them
// or none. Each row has a few thousand records, and its sub-key numbers it.
type Log struct {
	*State
	// Tags are those that have records, in order.
	Tags []int64

	typ   erased.Type
	codec *codec.Untyped
	parts map[int64][]erased.Slice // by tag
	bytes map[int64]int            // of those parts
	held  int                      // the sum of bytes
	rows  uint64                   // how many this run has numbered
	ran   bool                     // this run has had a batch
}

// A Part is some records with one tag.
type Part struct {
	Tag     int64
	Records erased.Slice
}

// NewLog returns a log of records of a type. The caller must add it to the graph, and keep its
// count of keys.
func NewLog(g *flow.Graph, site *worker.Site, layout checkpoint.Layout, t erased.Type, c *codec.Untyped) *Log {
	l := &Log{typ: t, codec: c, parts: map[int64][]erased.Slice{}, bytes: map[int64]int{}}
	layout.Value = c.Schema
	l.State = New(g, site, layout, func(ctx context.Context) (err error) {
		view := l.Tree.View()
		defer view.Release()
		l.Tags, err = view.Tags(ctx)
		return err
	})
	l.Memory, l.Evict = func() int { return l.held }, l.evict
	return l
}

// Bytes estimates the size of the records, wherever they are.
func (l *Log) Bytes() int {
	if l.Complete {
		return l.held
	}
	return l.Tree.Size().Bytes
}

// Append adds a batch's records, which become the log's own. It must be called in each of the
// operator's batches, before any are read.
func (l *Log) Append(step *engine.Step, parts []Part) {
	l.warm(step)
	if l.Writes(step) {
		l.write(step, parts)
		l.Save(step)
	}
	if l.Complete {
		step.Parallel(len(parts), func(_ *worker.Lane, i int) { l.codec.Detach(parts[i].Records) })
	}
	for _, p := range parts {
		if i, found := slices.BinarySearch(l.Tags, p.Tag); !found {
			l.Tags = slices.Insert(l.Tags, i, p.Tag)
		}
		if l.Complete {
			l.hold(p)
		}
	}
}

func (l *Log) hold(p Part) {
	const partCost = 64
	bytes := p.Records.Weigh() + partCost
	l.parts[p.Tag] = append(l.parts[p.Tag], p.Records)
	l.bytes[p.Tag] += bytes
	l.held += bytes
}

func (l *Log) drop(tag int64) {
	l.held -= l.bytes[tag]
	delete(l.parts, tag)
	delete(l.bytes, tag)
}

// write gives each row a sub-key that no other batch or shard has, and that keeps them in order.
func (l *Log) write(step *engine.Step, parts []Part) {
	prefix := binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint64(nil, uint64(step.ID)), uint16(l.Graph.Shard.Index))
	step.Parallel(len(parts), func(lane *worker.Lane, i int) {
		out := l.Writer(step, lane)
		for n, records := 0, parts[i].Records; n < records.Len(); {
			sub := binary.BigEndian.AppendUint64(slices.Clip(prefix), l.rows+uint64(i))
			out.Row = sst.Row{Tag: parts[i].Tag, Sub: binary.BigEndian.AppendUint32(sub, uint32(n))}
			n += l.encodeSome(out.Value(), records.Sub(n, records.Len()))
			out.Add()
		}
	})
	l.rows += uint64(len(parts))
}

// encodeSome writes enough of the records to fill a row, and returns how many that is.
func (l *Log) encodeSome(w *codec.Writer, records erased.Slice) (n int) {
	const rowBytes = 64 << 10
	for size := 1; n < records.Len() && len(w.Bytes) < rowBytes; size = min(2*size, 64) {
		until := min(n+size, records.Len())
		l.codec.WriteAll(w, records.Sub(n, until))
		n = until
	}
	return n
}

// Held returns a tag's records, if the log is complete.
func (l *Log) Held(tag int64) []erased.Slice { return l.parts[tag] }

// Keep says that of a tag's records, only some will be needed again. Read may still give the others.
func (l *Log) Keep(tag int64, records erased.Slice) {
	if l.Complete {
		l.drop(tag)
		l.hold(Part{tag, records})
	}
}

// Read passes a tag's records to consume, in order. It may keep them, but not change them. Read is
// safe for concurrent use.
func (l *Log) Read(ctx context.Context, tag int64, consume func(erased.Slice)) error {
	if l.Complete {
		for _, records := range l.parts[tag] {
			consume(records)
		}
		return nil
	}
	view := l.Tree.View()
	defer view.Release()
	return view.Scan(ctx, sst.SpanOf(tag, lsm.AllHashes), func(row *sst.Row) error {
		records, err := flow.DecodeAll(row.Value, l.typ, l.codec)
		if err != nil {
			return Undecodable(err)
		}
		consume(records)
		return nil
	})
}

// Expire drops the records with tags up to and including one.
func (l *Log) Expire(tag int64) {
	for ; len(l.Tags) > 0 && l.Tags[0] <= tag; l.Tags = l.Tags[1:] {
		l.drop(l.Tags[0])
	}
	l.Tree.Expire(tag)
}

// warm loads the records if they fit. A run's first batch waits only for a few.
func (l *Log) warm(step *engine.Step) {
	mayWait := l.ran
	l.ran = true
	if l.Complete || !mayWait && !l.IsSmall(step) || !l.Fits(step, 2*l.Bytes()+l.Memo.Keys*int(l.typ.Reflect().Size())) {
		return
	}
	loaded := make([][]Part, len(l.Tags))
	step.Parallel(len(l.Tags), func(lane *worker.Lane, i int) {
		lane.Fail(l.Read(step.Context, l.Tags[i], func(records erased.Slice) { loaded[i] = append(loaded[i], Part{l.Tags[i], records}) }))
	})
	for _, p := range slices.Concat(loaded...) {
		l.hold(p)
	}
	l.Complete = true
}

func (l *Log) evict(step *engine.Step) {
	l.Evicting(step, func() {
		var all []Part
		for _, tag := range l.Tags {
			for _, records := range l.parts[tag] {
				all = append(all, Part{tag, records})
			}
		}
		l.write(step, all)
	})
	l.parts, l.bytes, l.held = map[int64][]erased.Slice{}, map[int64]int{}, 0
}
