package checkpoint

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/weirstream/weir/internal/shard"
)

// Reshard lays the job out for a number of shards, or with zero for one process.
// The number that it already has starts a new generation.
func (e *Edit) Reshard(count int) error {
	if count < 0 || count > shard.Most {
		return fmt.Errorf("a job cannot have %d shards; give up to %d, or 0 for one process", count, shard.Most)
	}
	if count > 0 || e.Before.Sharding.Count > 0 {
		e.After.Sharding = Sharding{Count: count, Generation: RandomID()}
	}
	return nil
}

// Finish ends the plan, and adds to it what a job's shards call for. Apply does
// that too, so only a caller that shows the plan needs it.
func (e *Edit) Finish() error {
	if e.finished || e.job.count() == 0 && e.After.Sharding.Count == 0 {
		return nil
	}
	if e.job.lost != nil && !e.rewound {
		return e.job.lost
	}
	if e.inPlace = e.job.seeded && reflect.DeepEqual(essence(e.Before), essence(e.After)); e.inPlace || reflect.DeepEqual(e.Before, e.After) {
		return nil
	}
	if err := e.checkGeneration(); err != nil {
		return err
	}
	e.After.Sharding.Generation, e.finished = RandomID(), true
	e.rebase(e.After.Last) // each shard has ledgers of its own
	return nil
}

// essence returns a manifest without what shards can change one by one.
func essence(m Manifest) Manifest {
	m = manifestCodec.Clone(m)
	maps.DeleteFunc(m.Entries, func(_ string, e *Entry) bool { return e.Layout.Kind == Sink })
	for _, e := range m.Entries {
		e.Skips = nil
	}
	return m
}

// checkGeneration returns why no generation can start from the edit, or nil.
func (e *Edit) checkGeneration() error {
	if err := cmp.Or(e.settled(), e.job.mixed); err != nil && !e.rewound {
		return err
	}
	for _, name := range e.After.Names(Source) {
		if e.After.Sharding.Count > 0 && e.After.Entries[name].Log.latest() > 0 {
			return fmt.Errorf("source %q saves its records, since it cannot read them again, and shards cannot do that; "+
				"run the job as one process, or move it to a source such as Kafka and discard this one with `weir state drop`", name)
		}
	}
	return nil
}

// checkLevel returns why a job's shards do not make one point in its history, or nil.
func (j *Job) checkLevel() error {
	if j.lost == nil && j.count() > 0 && j.whole.Intent != nil {
		return fmt.Errorf("%w in some shards; start the job, let it finish batch %d and stop it gracefully, or go back with `weir rewind`",
			ErrPending, j.whole.Intent.Stamp.ID)
	}
	return j.Fault()
}

// installShare gives a shard the new skips in its partitions, and the ledger resets.
func (e *Edit) installShare(p *part, m *Manifest) {
	for name, after := range e.After.Entries {
		before := cmp.Or(e.Before.Entries[name], &Entry{})
		for _, skip := range after.Skips {
			if p.shard.OwnsPartition(skip.Partition) && !slices.Contains(before.Skips, skip) {
				own := m.entryLike(name, after)
				own.Skips = append(own.Skips, skip)
			}
		}
		// A shard forgets a sink that is not its own, except in the middle of a batch.
		if after.Base != before.Base && (m.Entries[name] != nil || m.Intent == nil || p.shard.Leads()) {
			own := m.entryLike(name, after)
			own.HasLedger, own.Base = false, after.Base
		}
	}
	m.Edited = m.Intent == nil
}

func (m *Manifest) entryLike(name string, like *Entry) *Entry {
	if m.Entries[name] == nil {
		m.Entries[name] = &Entry{Layout: like.Layout, Positions: map[string]Position{}}
	}
	return m.Entries[name]
}
