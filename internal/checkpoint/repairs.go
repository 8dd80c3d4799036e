package checkpoint

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// ErrPending refuses an edit that would change the input of an unfinished batch.
var ErrPending = errors.New("a batch is unfinished")

// PastIntent is the way out of a batch that cannot be finished.
const PastIntent = "give it up with `weir intent drop`, which reads its input again, or `weir intent skip`, which passes over it"

func (e *Edit) settled() error {
	switch {
	case e.After.Intent == nil:
		return nil
	case e.job.count() > 0:
		return e.job.checkLevel()
	}
	return fmt.Errorf("%w, and sinks may have it; let the job finish batch %d and stop it gracefully, or %s", ErrPending, e.After.Intent.Stamp.ID, PastIntent)
}

// Names returns, in order, the names of the entries that are of one of kinds.
func (m *Manifest) Names(kinds ...Kind) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.Entries)), func(name string) bool {
		return !slices.Contains(kinds, m.Entries[name].Layout.Kind)
	})
}

// entry returns the entry with a name, or adds one.
func (m *Manifest) entry(name string, kind Kind) (*Entry, error) {
	if m.Entries[name] == nil {
		m.Entries[name] = &Entry{Layout: Layout{Kind: kind}, Positions: map[string]Position{}}
	}
	if e := m.Entries[name]; e.Layout.Kind != kind {
		return nil, fmt.Errorf("%q is a %s, not a %s", name, e.Layout.Kind, kind)
	}
	return m.Entries[name], nil
}

// Move gives a source, which may be new, positions for some partitions, and
// takes away those of others.
func (e *Edit) Move(source string, positions map[string]Position, forget ...string) error {
	entry, err := e.After.entry(source, Source)
	if err != nil {
		return err
	}
	for _, partition := range forget {
		delete(entry.Positions, partition)
	}
	maps.Copy(entry.Positions, positions)
	return e.settled()
}

// Drop discards what is stored under a name: an operator's state, or a source's
// positions and saved records.
func (e *Edit) Drop(name string) error {
	entry := e.After.Entries[name]
	switch {
	case entry == nil:
		return fmt.Errorf("nothing is stored under %q; `weir status` lists the names", name)
	case entry.Layout.Kind == Sink:
		return fmt.Errorf("%q is a sink, which has no state here; to override its ledger, use `weir ledger reset`", name)
	}
	delete(e.After.Entries, name+Waiting)
	if e.After.dropEntry(name); entry.Layout.Kind == Source {
		return e.settled()
	}
	return nil
}

// Skip has the job pass over the records at some offsets when it gets to them.
func (e *Edit) Skip(source string, skip Skip) error {
	entry := e.After.Entries[source]
	if entry == nil || entry.Layout.Kind != Source {
		return fmt.Errorf("the job has no source %q; it has %q", source, e.After.Names(Source))
	}
	if entry.passed(skip) {
		return fmt.Errorf("the job is already past offset %d of partition %q", skip.Until-1, skip.Partition)
	}
	entry.Skips = append(entry.Skips, skip)
	return nil
}

// DropIntent gives up the unfinished batch, so that its input is read again. A
// sink that had taken the batch gets those records twice.
func (e *Edit) DropIntent() error {
	err := e.checkGiveUp()
	if err == nil {
		e.rebase(e.After.Last)
	}
	return err
}

func (e *Edit) checkGiveUp() error {
	switch {
	case e.job.count() > 0:
		return errors.New("a sharded job cannot give up a batch, since some shards may have committed it; " +
			"pass over the records that stop it with `weir skip`, or go back with `weir rewind`")
	case e.After.Intent == nil:
		return errors.New("no batch is unfinished")
	}
	return nil
}

// SkipIntent gives up the unfinished batch with its input, which state never sees,
// and with the windows that it was to emit.
func (e *Edit) SkipIntent() error {
	if err := e.checkGiveUp(); err != nil {
		return err
	}
	for name, input := range e.After.intent().Inputs {
		if entry := e.After.Entries[name]; entry != nil { // an intent from a ledger may be older than a drop
			input.Advance(entry.Positions)
			entry.Log.expire(input.Journal)
		}
	}
	last, intent := &e.After.Last, e.After.intent()
	last.Fired = max(last.Fired, intent.Stamp.Fired)
	if intent.Stamp.Closes {
		last.Time, last.Closes = intent.Stamp.Time, true
	}
	for name, spec := range e.After.windows() {
		if stored := e.After.Entries[name]; stored.Layout.EventTime {
			stored.Log.expire(spec.Expired(last.Fired))
		} else {
			stored.Log.expire(spec.Expired(last.Closed()))
		}
	}
	return e.DropIntent()
}

// ResetLedger has the next run write to a sink whatever its ledger says.
func (e *Edit) ResetLedger(sink string) error {
	entry, err := e.After.entry(sink, Sink)
	if err == nil {
		entry.HasLedger, entry.Base = false, RandomID()
	}
	return err
}

// rebase goes on from the time of last, with ids that no sink has seen.
func (e *Edit) rebase(last Stamp) {
	last.ID, last.Run = max(e.Before.Last.ID, e.Before.intent().Stamp.ID), RandomID()
	e.After.Last, e.After.Intent = last, nil
	for _, sink := range slices.Concat(e.Before.Names(Sink), e.After.Names(Sink)) {
		_ = e.ResetLedger(sink) // which fails if the name is no longer a sink's
	}
}
