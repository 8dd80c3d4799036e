package admin

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
)

// ErrPending is returned for an edit that would change the input of an unfinished batch.
var ErrPending = errors.New("a batch is unfinished")

// checkNoIntent returns ErrPending, with advice, if a batch is unfinished.
func (e *Edit) checkNoIntent() error {
	switch {
	case e.After.Intent == nil:
		return nil
	case e.job.count() > 0:
		return e.job.checkAligned()
	}
	return fmt.Errorf("%w, and sinks may have it; let the job finish batch %d and stop it gracefully, or %s", ErrPending, e.After.Intent.Stamp.ID, checkpoint.GiveUpAdvice)
}

// entry returns the named entry, adding it if there is none. It must be of the given kind.
func (e *Edit) entry(name string, kind checkpoint.Kind) (*checkpoint.Entry, error) {
	entry := e.After.EnsureEntry(name, checkpoint.Layout{Kind: kind})
	if entry.Layout.Kind != kind {
		return nil, fmt.Errorf("%q is a %s, not a %s", name, entry.Layout.Kind, kind)
	}
	return entry, nil
}

// Move sets a source's positions in some partitions, and removes those in the partitions to forget.
// The source may be new.
func (e *Edit) Move(source string, positions map[string]checkpoint.Position, forget ...string) error {
	entry, err := e.entry(source, checkpoint.Source)
	if err != nil {
		return err
	}
	for _, partition := range forget {
		delete(entry.Positions, partition)
	}
	maps.Copy(entry.Positions, positions)
	return e.checkNoIntent()
}

// Drop discards what is stored under a name: an operator's state, or a source's positions and
// write-ahead log.
func (e *Edit) Drop(name string) error {
	entry := e.After.Entries[name]
	switch {
	case entry == nil:
		return fmt.Errorf("nothing is stored under %q; `weir status` lists the names", name)
	case entry.Layout.Kind == checkpoint.Sink:
		return fmt.Errorf("%q is a sink, which has no state here; to override its ledger, use `weir ledger reset`", name)
	}
	delete(e.After.Entries, name+checkpoint.Waiting)
	e.After.DropEntry(name)
	if entry.Layout.Kind == checkpoint.Source {
		return e.checkNoIntent()
	}
	return nil
}

// Skip makes the job pass over the records at some offsets when it reaches them.
func (e *Edit) Skip(source string, skip checkpoint.Skip) error {
	entry := e.After.Entries[source]
	if entry == nil || entry.Layout.Kind != checkpoint.Source {
		return fmt.Errorf("the job has no source %q; it has %q", source, e.After.Names(checkpoint.Source))
	}
	if entry.Passed(skip) {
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
		e.resumeFrom(e.After.Last)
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

// SkipIntent gives up the unfinished batch together with its input, which never reaches state, and
// the windows that the batch would have emitted.
func (e *Edit) SkipIntent() error {
	if err := e.checkGiveUp(); err != nil {
		return err
	}
	last, intent := &e.After.Last, e.After.Intent
	for name, input := range intent.Inputs {
		// An intent that was recovered from a ledger may name a source that has since been dropped.
		if entry := e.After.Entries[name]; entry != nil {
			input.Advance(entry.Positions)
			entry.Expire(input.LastFrame)
		}
	}
	last.Fired = max(last.Fired, intent.Stamp.Fired)
	if intent.Stamp.Closes {
		last.Time, last.Closes = intent.Stamp.Time, true
	}
	for name, spec := range e.windows() {
		if stored := e.After.Entries[name]; stored.Layout.EventTime {
			stored.Expire(spec.Expired(last.Fired))
		} else {
			stored.Expire(spec.Expired(last.Closed()))
		}
	}
	return e.DropIntent()
}

// ResetLedger makes the next run write to a sink whatever its ledger says.
func (e *Edit) ResetLedger(sink string) error {
	entry, err := e.entry(sink, checkpoint.Sink)
	if err == nil {
		entry.HasLedger, entry.Base = false, checkpoint.RandomID()
	}
	return err
}

// resumeFrom makes the job go on from the time of last, with batch ids that no sink has seen. It
// drops any intent and resets every ledger.
func (e *Edit) resumeFrom(last checkpoint.Stamp) {
	last.ID = max(e.Before.Last.ID, e.Before.PendingIntent().Stamp.ID)
	last.Run = checkpoint.RandomID()
	e.After.Last, e.After.Intent = last, nil
	for _, sink := range slices.Concat(e.Before.Names(checkpoint.Sink), e.After.Names(checkpoint.Sink)) {
		_ = e.ResetLedger(sink) // This fails only if the name is no longer a sink's.
	}
}
