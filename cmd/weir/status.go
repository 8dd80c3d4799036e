package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/checkpoint"
)

func (a *app) statusCommand() *cobra.Command {
	const help = `Show a job's owner, its last batch and what it stores.

A job is running if its owner has renewed the lease in time, stopped if it has
released it, and silent if it has done neither, as after a crash. A job with a
negative Config.Lease holds none, and always looks stopped.`
	return a.withSavepoint(command("status", help, func(ctx context.Context, _ []string) error {
		return a.read(ctx, func(j job, m *checkpoint.Manifest) error {
			s := a.statusOf(m)
			if a.savepoint == "" {
				s.Shards = a.shardTable(j.Shards())
			}
			return a.print(s, s.String())
		})
	}))
}

type status struct {
	Job          string      `json:"job"`
	State        string      `json:"state"`
	Owner        any         `json:"owner"`
	LastWrite    any         `json:"last_write"`
	Batch        int64       `json:"batch"`
	BatchTime    any         `json:"batch_time"`
	AheadSeconds float64     `json:"ahead_seconds"`
	Unfinished   *unfinished `json:"unfinished"`
	Entries      *table      `json:"entries"`
	Skips        *table      `json:"skips"`
	Shards       *table      `json:"shards,omitempty"`
}

type unfinished struct {
	Batch  int64  `json:"batch"`
	Ranges *table `json:"ranges"`
}

func (a *app) statusOf(m *checkpoint.Manifest) status {
	s := status{
		Job: a.job, State: ownerState(m, a.now()), Owner: orNil(m.Owner), LastWrite: timeCell(m.Swapped),
		Batch: m.Last.ID, BatchTime: timeCell(m.Last.Time), AheadSeconds: max(time.Unix(0, m.Last.Time).Sub(a.now()), 0).Seconds(),
		Entries: newTable("name", "kind", "window", "partitions", "keys", "bytes", "ledger"),
		Skips:   newTable("source", "partition", "first", "last"),
	}
	if a.savepoint != "" {
		s.State = "savepoint " + a.savepoint
	}
	if m.Intent != nil {
		s.Unfinished = &unfinished{m.Intent.Stamp.ID, rangesOf(m.Intent)}
	}
	for _, name := range slices.Sorted(maps.Keys(m.Entries)) {
		s.addEntry(name, m.Entries[name])
	}
	return s
}

func (s *status) addEntry(name string, e *checkpoint.Entry) {
	kind := string(e.Layout.Kind)
	switch e.Layout.Kind {
	case checkpoint.Source:
		s.Entries.add(name, kind, nil, len(e.Positions), nil, size(e.Bytes()), nil)
	case checkpoint.Sink:
		s.Entries.add(name, kind, nil, nil, nil, nil, ledgerState(e))
	case checkpoint.EventClock:
		s.Entries.add(name, kind, nil, timedPartitions(e), nil, nil, nil)
	default:
		s.Entries.add(name, kind, orNil(e.Layout.Window.String()), nil, e.Memo.Keys, size(e.Bytes()), nil)
	}
	for _, skip := range e.Skips {
		s.Skips.add(name, skip.Partition, skip.From, skip.Until-1)
	}
}

// timedPartitions returns how many partitions an event-time clock has a time for.
func timedPartitions(clock *checkpoint.Entry) (n int) {
	for _, times := range clock.EventTimes {
		n += len(times)
	}
	return n
}

func rangesOf(intent *checkpoint.Intent) *table {
	t := newTable("source", "partition", "from", "until")
	for _, source := range slices.Sorted(maps.Keys(intent.Inputs)) {
		input := intent.Inputs[source]
		for _, r := range input.Ranges {
			if !r.Forget {
				t.add(source, r.Partition, r.From.Offset, r.Until.Offset)
			}
		}
		if input.LastFrame != 0 {
			t.add(source, "(saved records)", nil, nil)
		}
	}
	return t
}

func (s status) String() string {
	text := fmt.Sprintf("Job:         %s\nState:       %s\nOwner:       %s\nLast write:  %s\nLast batch:  %s\n\n%s",
		show(s.Job), show(s.State), show(cmp.Or(s.Owner, "none yet")), show(s.LastWrite), s.lastBatch(), s.Entries)
	if s.Shards != nil {
		text += "\n" + s.Shards.String()
	}
	if u := s.Unfinished; u != nil {
		text += fmt.Sprintf("\nBatch %d is unfinished, and sinks may have it. Its input:\n%s", u.Batch, u.Ranges)
	}
	if len(s.Skips.rows) > 0 {
		text += fmt.Sprintf("\nOffsets that the job will skip:\n%s", s.Skips)
	}
	return text
}

func (s status) lastBatch() string {
	if s.BatchTime == nil {
		return "none yet"
	}
	text := fmt.Sprintf("%d, at %s", s.Batch, show(s.BatchTime))
	if s.AheadSeconds >= 1 {
		text += fmt.Sprintf(", which is %v ahead of this machine's clock", time.Duration(s.AheadSeconds)*time.Second)
	}
	return text
}
