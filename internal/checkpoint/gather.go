package checkpoint

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/state"
)

// A spanning store reads a blob named JOB/NAME from that job. So a gathered
// manifest can be read through the root, with no copy made.
type spanning struct{ state.Store }

func (s spanning) Get(ctx context.Context, job, name string) ([]byte, error) {
	if home, blob, found := strings.CutLast(name, "/"); found {
		job, name = home, blob
	}
	return s.Store.Get(ctx, job, name)
}

// in returns a shard's segment as a spanning store finds it.
func (s Segment) in(job string) Segment {
	s.Name = job + "/" + s.Name
	return s
}

func (s Segment) inShard() bool { return strings.Contains(s.Name, "/") }

// gatherLatest finds out whether the root or the shards hold the job's state.
func (j *Job) gatherLatest() {
	j.whole = j.root.Manifest()
	var current []Manifest
	for _, p := range j.active() {
		if j.current(p) {
			current = append(current, p.Manifest())
		}
	}
	j.lost = j.findLoss()
	if j.seeded = len(current) > 0 && (len(current) == j.count() || j.lost != nil); j.seeded {
		j.whole, j.mixed = gather(j.root.job, current)
	}
	for _, p := range j.active() {
		if j.lost != nil && p.manifest.highest().ID >= j.whole.highest().ID { // the lost shard may have been a batch further
			j.whole.Intent = &Intent{Stamp: Stamp{ID: p.manifest.highest().ID + 1}}
		}
		j.whole.takeLease(&p.manifest)
	}
}

// findLoss relies on lockstep: no batch is made until every shard is in the generation.
func (j *Job) findLoss() error {
	root, active := &j.root.manifest, j.active()
	ran := slices.ContainsFunc(active, func(p *part) bool {
		return p.manifest.Identity == root.Identity && p.manifest.highest().ID > root.Last.ID
	})
	for _, p := range active {
		if p.damage != nil || ran && !j.current(p) {
			return fmt.Errorf("the checkpoint of shard %d is lost or damaged; go back with `weir rewind` to a savepoint that is left, "+
				"or put a backup in the job's place with `weir copy --replace`", p.shard.Index)
		}
	}
	return nil
}

// highest returns the latest batch that a sink may have.
func (m *Manifest) highest() Stamp {
	if m.Intent != nil {
		return m.Intent.Stamp
	}
	return m.Last
}

// takeLease shows a job as held by whichever shard renewed its lease last.
func (m *Manifest) takeLease(s *Manifest) {
	if held := s.Lease > 0; held && m.Lease <= 0 || held == (m.Lease > 0) && s.Swapped > m.Swapped {
		m.Lease, m.Swapped = s.Lease, s.Swapped
	}
}

// gather returns the manifest that one process would have in place of a job's
// shards. It does so even along with an error.
func gather(job string, shards []Manifest) (whole Manifest, err error) {
	whole = shards[0]
	whole.Sharding = Sharding{Count: whole.Sharding.Count, Generation: whole.Sharding.Generation}
	whole.Entries, whole.Savepoints = map[string]*Entry{}, nil
	whole.Last, whole.Intent = gatherProgress(shards)
	for _, m := range shards {
		s := shard.Shard{Index: m.Sharding.Index, Count: m.Sharding.Count}
		whole.Drops = slices.DeleteFunc(slices.Clone(whole.Drops), func(name string) bool { return !slices.Contains(m.Drops, name) })
		for name, e := range m.Entries {
			if whole.Entries[name] == nil {
				whole.Entries[name] = &Entry{Layout: e.Layout, Positions: map[string]Position{}, Base: e.Base}
			}
			if !whole.Entries[name].absorb(e, s, job) {
				err = fmt.Errorf("the shards store %q in different layouts, since a deploy reached only some of them; run the job once more, and stop it gracefully", name)
			}
		}
	}
	for _, e := range whole.Entries {
		e.Skips = slices.DeleteFunc(e.Skips, e.passed) // only its partition's owner ever lets go of one
	}
	return whole, err
}

func gatherProgress(shards []Manifest) (last Stamp, _ *Intent) {
	last = shards[0].Last
	if Level(shards) {
		return last, nil
	}
	intent := &Intent{Inputs: map[string]Input{}}
	for _, m := range shards {
		if m.Last.ID < last.ID {
			last = m.Last
		}
		if m.highest().ID > intent.Stamp.ID {
			intent.Stamp = m.highest()
		}
		for source, input := range m.intent().Inputs {
			intent.Inputs[source] = Input{Ranges: slices.Concat(intent.Inputs[source].Ranges, input.Ranges)}
		}
	}
	return last, intent
}

// absorb adds a shard's entry to e, and reports whether their layouts allow that.
func (e *Entry) absorb(from *Entry, s shard.Shard, job string) (fits bool) {
	if len(e.Log.Segments) == 0 && len(from.Log.Segments) > 0 {
		e.Layout, e.Span = from.Layout, from.Span
	}
	for _, segment := range from.Log.Segments {
		e.Log.Segments = append(e.Log.Segments, segment.in(s.Name(job)))
	}
	e.Log.Keys, e.Log.Expired, e.Log.Deltas = e.Log.Keys+from.Log.Keys, max(e.Log.Expired, from.Log.Expired), e.Log.Bytes()
	e.HasLedger = e.HasLedger || from.HasLedger
	e.absorbPositions(from, s)
	for _, skip := range from.Skips {
		if !slices.Contains(e.Skips, skip) {
			e.Skips = append(e.Skips, skip)
		}
	}
	return len(from.Log.Segments) == 0 || reflect.DeepEqual(e.Layout, from.Layout) && reflect.DeepEqual(e.Span, from.Span)
}

func (e *Entry) absorbPositions(from *Entry, s shard.Shard) {
	for partition, at := range from.Positions {
		old, known := e.Positions[partition]
		better := s.OwnsPartition(partition)
		if from.Layout.Kind == EventClock {
			better = at.Offset > old.Offset
		}
		if better || !known {
			e.Positions[partition] = at
		}
	}
}
