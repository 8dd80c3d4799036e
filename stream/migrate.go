package stream

import (
	"errors"
	"fmt"
	"maps"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/engine"
)

// Migrate converts what a keyed state or a keyed window has stored under name,
// if that has exactly the old types, to the types that the operator has now. It
// is done once, in one commit, so it is safe to leave in place. No two keys may
// become one. A key that has a timer and no state is converted with a zero value.
func (j *Job) Migrate[OldKey, Key comparable, OldValue, Value any](name string, convert func(OldKey, OldValue) (Key, Value)) {
	site := newSite("Migrate")
	m := migration[OldKey, Key, OldValue, Value]{entryCodec[OldKey, OldValue](j, site), entryCodec[Key, Value](j, site), convert}
	j.migrate(site, checkpoint.Migration{Name: name, Key: m.from.Keys.Schema, Value: m.from.Values.Schema, Rewrite: m.rewrite}, m.to.Keys.Schema, m.to.Values.Schema)
}

// MigrateRecords is Migrate for the records that a Window has stored, or that a
// source which cannot replay has.
func (j *Job) MigrateRecords[Old, New any](name string, convert func(Old) New) {
	site := newSite("MigrateRecords")
	from, to := codecFor(j, site, codec.For[Old]), codecFor(j, site, codec.For[New])
	rewrite := func(_ checkpoint.Kind, frames []checkpoint.Frame) ([]checkpoint.Frame, error) {
		for i, frame := range frames {
			r, w := codec.Reader{Bytes: frame.Data}, codec.Writer{}
			for r.More() {
				to.Write(&w, convert(from.Read(&r)))
			}
			if err := errors.Join(r.Err, w.Err); err != nil {
				return nil, err
			}
			frames[i].Data = w.Bytes
		}
		return frames, nil
	}
	j.migrate(site, checkpoint.Migration{Name: name, Value: from.Schema, Rewrite: rewrite}, nil, to.Schema)
}

func (j *Job) migrate(site *engine.Site, m checkpoint.Migration, key, value codec.Schema) {
	site.Name = m.Name
	j.graph.Migrations = append(j.graph.Migrations, m)
	j.checks = append(j.checks, func() {
		layout, ok := j.graph.Layouts()[m.Name]
		switch {
		case !ok:
			j.report(site, errors.New("nothing in the job stores anything under that name"))
		case !maps.Equal(layout.Key, key) || !maps.Equal(layout.Value, value):
			j.report(site, fmt.Errorf("its results are not the types that %v stores", j.names[m.Name]))
		case maps.Equal(m.Key, key) && maps.Equal(m.Value, value):
			j.report(site, errors.New("the old and new types are stored alike, so it could not tell whether it had run; add or rename a field"))
		}
	})
}

type migration[OldKey, Key comparable, OldValue, Value any] struct {
	from    entry.Codec[OldKey, OldValue]
	to      entry.Codec[Key, Value]
	convert func(OldKey, OldValue) (Key, Value)
}

// rewrite gives each tag one frame, with the latest entry of each key.
func (m migration[OldKey, Key, OldValue, Value]) rewrite(kind checkpoint.Kind, frames []checkpoint.Frame) (rewritten []checkpoint.Frame, _ error) {
	m.from.Bare, m.to.Bare = kind == checkpoint.KeyedWindow, kind == checkpoint.KeyedWindow
	err := checkpoint.Latest(&m.from, frames, nil, func(tag int64, states map[OldKey]entry.State[OldValue]) error {
		data, err := m.convertAll(states)
		rewritten = append(rewritten, checkpoint.Frame{Tag: tag, Data: data})
		return err
	})
	return rewritten, err
}

func (m migration[OldKey, Key, OldValue, Value]) convertAll(states map[OldKey]entry.State[OldValue]) ([]byte, error) {
	var w codec.Writer
	taken := make(map[Key]bool, len(states))
	for oldKey, old := range states {
		key, value := m.convert(oldKey, old.Value)
		if taken[key] {
			return nil, errors.New("two keys become one, which would lose the state of either; keep them apart")
		}
		taken[key] = true
		m.to.Write(&w, key, entry.State[Value]{Value: value, Exists: old.Exists, Times: old.Times})
	}
	return w.Bytes, w.Err
}
