package statelog

import (
	"cmp"
	"errors"
	"maps"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
)

// Migrate has a keyed log converted, if it holds exactly the old types.
func Migrate[OldKey, Key comparable, OldValue, Value any](g *flow.Graph, site *worker.Site, convert func(OldKey, OldValue) (Key, Value)) {
	from, to := EntryCodec[OldKey, OldValue](g, site), EntryCodec[Key, Value](g, site)
	old, now := checkpoint.Layout{Key: from.Keys.Schema, Value: from.Values.Schema}, checkpoint.Layout{Key: to.Keys.Schema, Value: to.Values.Schema}
	addMigration(g, site, old, now, func(kind checkpoint.Kind, frames []checkpoint.Frame) ([]checkpoint.Frame, error) {
		from.Bare, to.Bare = kind == checkpoint.KeyedWindow, kind == checkpoint.KeyedWindow
		return Rewrite(&from, frames, func(w *codec.Writer, states map[OldKey]entry.State[OldValue]) error {
			taken := make(map[Key]bool, len(states))
			for oldKey, old := range states {
				key, value := convert(oldKey, old.Value)
				if taken[key] {
					return errors.New("two keys become one, which would lose the state of either; keep them apart")
				}
				taken[key] = true
				to.Write(w, key, entry.State[Value]{Value: value, Exists: old.Exists, Times: old.Times})
			}
			return nil
		})
	})
}

// Rewrite gives each tag of a keyed log one frame. Write fills it, from the latest
// entry of each key. A crash in a user's function becomes an error.
func Rewrite[K comparable, V any](c *entry.Codec[K, V], frames []checkpoint.Frame, write func(*codec.Writer, map[K]entry.State[V]) error) (rewritten []checkpoint.Frame, _ error) {
	err := worker.Catch(func() error {
		return checkpoint.Latest(c, frames, nil, func(tag int64, states map[K]entry.State[V]) error {
			var w codec.Writer
			err := write(&w, states)
			rewritten = append(rewritten, checkpoint.Frame{Tag: tag, Data: w.Bytes})
			return cmp.Or(err, w.Err)
		})
	})
	return rewritten, err
}

// MigrateRecords is Migrate for a log of plain records.
func MigrateRecords[Old, New any](g *flow.Graph, site *worker.Site, convert func(Old) New) {
	from, err := codec.For[Old]()
	Check(g, site, err)
	to, err := codec.For[New]()
	Check(g, site, err)
	old, now := checkpoint.Layout{Value: from.Schema}, checkpoint.Layout{Value: to.Schema}
	addMigration(g, site, old, now, func(_ checkpoint.Kind, frames []checkpoint.Frame) ([]checkpoint.Frame, error) {
		return frames, worker.Catch(func() error {
			for i, frame := range frames {
				r, w := codec.Reader{Bytes: frame.Data}, codec.Writer{}
				for r.More() {
					to.Write(&w, convert(from.Read(&r)))
				}
				if err := errors.Join(r.Err, w.Err); err != nil {
					return err
				}
				frames[i].Data = w.Bytes
			}
			return nil
		})
	})
}

// addMigration uses only the schemas of the two layouts.
func addMigration(g *flow.Graph, site *worker.Site, old, now checkpoint.Layout, rewrite func(checkpoint.Kind, []checkpoint.Frame) ([]checkpoint.Frame, error)) {
	g.Plan.Migrations = append(g.Plan.Migrations, checkpoint.Migration{Name: site.Name, Key: old.Key, Value: old.Value, Rewrite: rewrite})
	alike := func(a, b checkpoint.Layout) bool { return maps.Equal(a.Key, b.Key) && maps.Equal(a.Value, b.Value) }
	g.CheckLater(func() {
		switch stored, ok := g.Plan.Layouts()[site.Name]; {
		case !ok:
			g.Refusef(site, "nothing in the job stores anything under that name")
		case !alike(stored, now):
			g.Refusef(site, "its results are not the types that %v stores", g.Named(site.Name))
		case alike(old, now):
			g.Refusef(site, "the old and new types are stored alike, so it could not tell whether it had run; add or rename a field")
		}
	})
}
