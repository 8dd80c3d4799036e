package stream

import (
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/stored"
)

// Migrate converts what a keyed state or a keyed window has stored under name,
// if that has exactly the old types, to the types that the operator has now. It
// is done once, in one commit, so it is safe to leave in place. No two keys may
// become one. A key that has a timer and no state is converted with a zero value.
func (j *Job) Migrate[OldKey, Key comparable, OldValue, Value any](name string, convert func(OldKey, OldValue) (Key, Value)) {
	stored.Migrate(j.graph, migrationSite("Migrate", name), convert)
}

// MigrateRecords is Migrate for the records that a Window has stored, or that a
// source which cannot replay has.
func (j *Job) MigrateRecords[Old, New any](name string, convert func(Old) New) {
	stored.MigrateRecords(j.graph, migrationSite("MigrateRecords", name), convert)
}

// migrationSite does not claim the name, which belongs to the operator that is migrated.
func migrationSite(operator, name string) *worker.Site {
	site := flow.NewSite(operator)
	site.Name = name
	return site
}
