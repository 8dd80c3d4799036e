package stored

import (
	"reflect"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/lsm/sst"
)

// Codecs are those of a keyed operator's rows.
type Codecs[K comparable, V any] struct {
	Keys   *codec.Codec[K]
	Values *codec.Codec[V]
}

// NewCodecs reports a type that cannot be stored as a mistake in the graph.
func NewCodecs[K comparable, V any](g *flow.Graph, site *worker.Site) Codecs[K, V] {
	keys, err := codec.ForKey[K]()
	Check(g, site, err)
	values, err := codec.For[V]()
	Check(g, site, err)
	return Codecs[K, V]{keys, values}
}

// Layout returns the layout of an entry of some kind that has such rows.
func (c Codecs[K, V]) Layout(kind checkpoint.Kind) checkpoint.Layout {
	return checkpoint.Layout{Kind: kind, Key: c.Keys.Schema, KeyTags: c.Keys.Untyped.Tags(), Value: c.Values.Schema}
}

// WriteKey encodes the key of one of a table's entries.
func WriteKey[K comparable, V any](w *codec.Writer, keys *codec.Codec[K], t table.Table[K, V], id table.ID) {
	if !writeShort(w, keys.Untyped, t.Index, id) {
		keys.Write(w, t.Key(id))
	}
}

func writeShort(w *codec.Writer, keys *codec.Untyped, t *table.Index, id table.ID) (ok bool) {
	if keys.IsText() {
		w.Bytes, ok = t.AppendShort(w.Bytes, id)
	}
	return ok
}

// Rekey returns the rewrite that encodes each key again, or nil if keys have no parts, and so no
// tags that could change their bytes.
func Rekey(keys *codec.Untyped) checkpoint.Rewrite {
	if len(keys.Schema) <= 1 {
		return nil
	}
	var w codec.Writer
	return func(row *sst.Row, add func(*sst.Row)) error {
		r, key := codec.Reader{Bytes: row.Key}, reflect.New(keys.Type()).Elem()
		if keys.Read(&r, key); r.Err != nil {
			return Undecodable(r.Err)
		}
		w.Bytes = w.Bytes[:0]
		keys.Write(&w, key)
		row.Key = w.Bytes
		add(row)
		return w.Err
	}
}
