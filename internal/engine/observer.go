package engine

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/engine/intake"
	"github.com/weirstream/weir/internal/engine/progress"
	"github.com/weirstream/weir/internal/engine/watermark"
	"github.com/weirstream/weir/internal/retry"
)

// An Observer is told how a run is doing, and has no say in it. Its methods may be
// called from any goroutine.
type Observer interface {
	// Started comes first. Watch is then called with the same probe, in a goroutine
	// of its own, and returns when ctx ends.
	Started(Probe)
	Watch(ctx context.Context, probe Probe)
	Entered(Phase)
	// Rewriting says how many of an operator's rows have been migrated, or taken over by a shard.
	Rewriting(rows, total int)
	// Sealing says how long after its tick a round is being sealed.
	Sealing(delay time.Duration)
	// Waiting says that the run has begun a call to something outside the job.
	Waiting(on string) Wait
}

// A Wait is one such call, with its retries.
type Wait interface {
	Tried(error)
	End()
}

// A Phase is a part of a run's life.
type Phase string

// The phases, in order.
const (
	Starting  Phase = "starting"
	Standby   Phase = "standby"
	Restoring Phase = "restoring"
	Running   Phase = "running"
	Ended     Phase = "ended"
)

// Retry is [retry.Do] for a call to a service. The observer sees the run waiting on
// that service, and the log tells of the action that failed.
func (c *Config) Retry(ctx context.Context, log *slog.Logger, service, action string, attempt func() error) error {
	wait := c.Observer.Waiting(service)
	defer wait.End()
	return retry.Do(ctx, log, action, func() error {
		err := attempt()
		wait.Tried(err)
		return err
	})
}

// A Probe shows how far a run has come in its input. It is safe for concurrent use.
type Probe interface {
	// Totals returns how many offsets have been read and how many are waiting, and
	// whether sources are being kept waiting.
	Totals() (read, lag int64, full bool)
	// Partitions returns those that have names, in order, and the watermark.
	Partitions() (_ []Partition, watermark int64)
}

// A Partition says how far the job has come in one partition of a source.
type Partition struct {
	watermark.Partition
	progress.Offsets
	// EventTime is the time that it has reached. Holds says that the watermark is
	// waiting for it.
	EventTime int64
	Holds     bool
}

type probe struct {
	intake    *intake.Intake
	eventTime *eventTime
}

func (p probe) Totals() (read, lag int64, full bool) {
	for _, source := range p.intake.Receivers {
		sourceRead, sourceLag := source.Progress.Totals()
		read, lag = read+sourceRead, lag+sourceLag
	}
	return read, lag, p.intake.Filling().Full
}

func (p probe) Partitions() (all []Partition, _ int64) {
	at, holder, times := p.eventTime.view()
	for _, source := range p.intake.Receivers {
		offsets := source.Progress.Snapshot()
		delete(offsets, "")
		for _, name := range slices.Sorted(maps.Keys(offsets)) {
			partition := watermark.Partition{Source: source.Name, Name: name}
			all = append(all, Partition{partition, offsets[name], times[partition], partition == holder})
		}
	}
	return all, at
}
