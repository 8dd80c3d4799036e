package admin

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/internal/shard"
)

// qualify returns a shard's segment under a name of the form JOB/NAME, by which it can be read
// through the root without copying it.
func (j *Job) qualify(ref segment.Ref, s shard.Shard) segment.Ref {
	ref.Name = s.Name(j.name) + "/" + ref.Name
	return ref
}

// inShard reports whether a segment's name has been qualified.
func inShard(ref segment.Ref) bool { return strings.Contains(ref.Name, "/") }

// assembleLatest finds out whether the root or the shards hold the state, and sets j.manifest.
func (j *Job) assembleLatest() {
	var current []checkpoint.Manifest
	for _, p := range j.active() {
		if j.current(p) {
			current = append(current, p.Manifest())
		}
	}
	j.lost = j.findLoss()
	j.inShards = len(current) > 0 && (len(current) == j.count() || j.lost != nil)
	j.manifest = j.root.Manifest()
	if j.inShards {
		j.manifest, j.mixed = j.assemble(current)
	}
	for _, p := range j.active() {
		// A lost shard may have been one batch ahead of all the others.
		if id := latestBatch(p.View()).ID; j.lost != nil && id >= latestBatch(&j.manifest).ID {
			j.manifest.Intent = &checkpoint.Intent{Stamp: checkpoint.Stamp{ID: id + 1}}
		}
		takeLease(&j.manifest, p.View())
	}
}

// findLoss returns an error if a shard's checkpoint is damaged or lost. No batch is made until
// every shard is in the root's generation, so once one has been made, a shard that is not in the
// generation must have lost its checkpoint.
func (j *Job) findLoss() error {
	root := j.root.View()
	ran := slices.ContainsFunc(j.active(), func(p *part) bool {
		return p.View().Identity == root.Identity && latestBatch(p.View()).ID > root.Last.ID
	})
	for _, p := range j.active() {
		if p.Damage != nil || ran && !j.current(p) {
			return fmt.Errorf("the checkpoint of shard %d is lost or damaged; go back with `weir rewind` to a savepoint that is left, "+
				"or put a backup in the job's place with `weir copy --replace`", p.shard.Index)
		}
	}
	return nil
}

// latestBatch returns the latest batch that a sink may have.
func latestBatch(m *checkpoint.Manifest) checkpoint.Stamp {
	if m.Intent != nil {
		return m.Intent.Stamp
	}
	return m.Last
}

// takeLease gives the job a shard's lease if that is the better one to show. A held lease beats a
// released one, and otherwise the later swap wins.
func takeLease(job, shard *checkpoint.Manifest) {
	if held := shard.Lease > 0; held && job.Lease <= 0 || held == (job.Lease > 0) && shard.Swapped > job.Swapped {
		job.Lease, job.Swapped = shard.Lease, shard.Swapped
	}
}

// assemble returns the manifest that one process would have in place of the shards. If their
// layouts differ, it returns an error as well as the manifest.
func (j *Job) assemble(shards []checkpoint.Manifest) (whole checkpoint.Manifest, err error) {
	whole = shards[0]
	whole.Sharding = checkpoint.Sharding{Count: whole.Sharding.Count, Generation: whole.Sharding.Generation}
	whole.Entries = map[string]*checkpoint.Entry{}
	whole.Savepoints = nil
	whole.Last, whole.Intent = assembleProgress(shards)
	for _, m := range shards {
		s := shard.Shard{Index: m.Sharding.Index, Count: m.Sharding.Count}
		whole.Drops = slices.DeleteFunc(slices.Clone(whole.Drops), func(name string) bool { return !slices.Contains(m.Drops, name) })
		for name, e := range m.Entries {
			if whole.Entries[name] == nil {
				whole.EnsureEntry(name, e.Layout).Base = e.Base
			}
			if !j.addEntry(whole.Entries[name], e, s) {
				err = fmt.Errorf("the shards store %q in different layouts, since a deploy reached only some of them; run the job once more, and stop it gracefully", name)
			}
		}
	}
	for _, e := range whole.Entries {
		e.Skips = slices.DeleteFunc(e.Skips, e.Passed) // Only a partition's owner removes its skips.
	}
	return whole, err
}

func assembleProgress(shards []checkpoint.Manifest) (last checkpoint.Stamp, _ *checkpoint.Intent) {
	last = shards[0].Last
	if checkpoint.Aligned(shards) {
		return last, nil
	}
	intent := &checkpoint.Intent{Inputs: map[string]checkpoint.Input{}}
	for _, m := range shards {
		if m.Last.ID < last.ID {
			last = m.Last
		}
		if latest := latestBatch(&m); latest.ID > intent.Stamp.ID {
			intent.Stamp = latest
		}
		for source, input := range m.PendingIntent().Inputs {
			intent.Inputs[source] = checkpoint.Input{Ranges: slices.Concat(intent.Inputs[source].Ranges, input.Ranges)}
		}
	}
	return last, intent
}

// addEntry adds the entry of shard s to e, and reports whether their layouts agree. It takes
// from's segments for its own.
func (j *Job) addEntry(e, from *checkpoint.Entry, s shard.Shard) (agree bool) {
	if !e.HasRows() && from.HasRows() {
		e.Layout, e.Span, e.Memo.Lifetime = from.Layout, from.Span, from.Memo.Lifetime
	}
	for ref := range from.Segments {
		*ref = j.qualify(*ref, s)
	}
	e.Rows.Layers, e.Unsorted = append(e.Rows.Layers, from.Rows.Layers...), append(e.Unsorted, from.Unsorted...)
	e.Rows.Horizon, e.Memo.Woken = max(e.Rows.Horizon, from.Rows.Horizon), max(e.Memo.Woken, from.Memo.Woken)
	e.Memo.Keys += from.Memo.Keys
	e.Memo.Started = e.Memo.Started || from.Memo.Started
	e.HasLedger = e.HasLedger || from.HasLedger
	addPositions(e, from, s)
	addEventTimes(e, from)
	for _, skip := range from.Skips {
		if !slices.Contains(e.Skips, skip) {
			e.Skips = append(e.Skips, skip)
		}
	}
	return !from.HasRows() || reflect.DeepEqual(e.Layout, from.Layout) && reflect.DeepEqual(e.Span, from.Span) && e.Memo.Lifetime == from.Memo.Lifetime
}

// addPositions prefers the position of a partition's owner.
func addPositions(e, from *checkpoint.Entry, s shard.Shard) {
	for partition, at := range from.Positions {
		if _, known := e.Positions[partition]; !known || s.OwnsPartition(partition) {
			e.Positions[partition] = at
		}
	}
}

// addEventTimes keeps the latest time of each partition.
func addEventTimes(e, from *checkpoint.Entry) {
	if e.EventTimes == nil && from.EventTimes != nil {
		e.EventTimes = map[string]map[string]int64{}
	}
	for source, times := range from.EventTimes {
		for partition, at := range times {
			checkpoint.SetEventTime(e.EventTimes, source, partition, max(at, e.EventTimes[source][partition]))
		}
	}
}

// checkAligned returns an error unless the shards together make one point in the job's history.
func (j *Job) checkAligned() error {
	if j.lost == nil && j.count() > 0 && j.manifest.Intent != nil {
		return fmt.Errorf("%w in some shards; start the job, let it finish batch %d and stop it gracefully, or go back with `weir rewind`",
			ErrPending, j.manifest.Intent.Stamp.ID)
	}
	return j.Fault()
}
