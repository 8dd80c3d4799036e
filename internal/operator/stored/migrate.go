package stored

import (
	"cmp"
	"errors"
	"maps"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/lsm/sst"
)

// Migrate has a keyed operator's rows converted, if they have exactly the old types.
func Migrate[OldKey, Key comparable, OldValue, Value any](g *flow.Graph, site *worker.Site, convert func(OldKey, OldValue) (Key, Value)) {
	from, to := NewCodecs[OldKey, OldValue](g, site), NewCodecs[Key, Value](g, site)
	var keys, values codec.Writer
	addMigration(g, site, from.Layout(""), to.Layout(""), func(row *sst.Row, add func(*sst.Row)) error {
		var oldValue OldValue
		oldKey, err := Decode(from.Keys, row.Key)
		if err == nil && len(row.Value) > 0 {
			oldValue, err = Decode(from.Values, row.Value)
		}
		if err != nil {
			return err
		}
		key, value := convert(oldKey, oldValue)
		keys.Bytes, values.Bytes = keys.Bytes[:0], values.Bytes[:0]
		to.Keys.Write(&keys, key)
		if len(row.Value) > 0 { // Otherwise the key has only a timer.
			to.Values.Write(&values, value)
		}
		row.Key, row.Value = keys.Bytes, values.Bytes
		add(row)
		return cmp.Or(keys.Err, values.Err)
	})
}

// MigrateRecords is Migrate for rows of plain records.
func MigrateRecords[Old, New any](g *flow.Graph, site *worker.Site, convert func(Old) New) {
	from, err := codec.For[Old]()
	Check(g, site, err)
	to, err := codec.For[New]()
	Check(g, site, err)
	old, now := checkpoint.Layout{Value: from.Schema}, checkpoint.Layout{Value: to.Schema}
	addMigration(g, site, old, now, func(row *sst.Row, add func(*sst.Row)) error {
		r, w := codec.Reader{Bytes: row.Value}, codec.Writer{}
		for r.More() {
			to.Write(&w, convert(from.Read(&r)))
		}
		row.Value = w.Bytes
		add(row)
		return errors.Join(r.Err, w.Err)
	})
}

// addMigration uses only the schemas of the two layouts.
func addMigration(g *flow.Graph, site *worker.Site, old, now checkpoint.Layout, rewrite checkpoint.Rewrite) {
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
