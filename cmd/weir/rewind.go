package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/admin"
)

type rewind struct {
	*app
	to         string
	acceptLoss bool
}

const rewindHelp = `Take offsets and state back to a savepoint, together.

The job then reads the input since that point again, and sinks get its output
again. A time picks the latest savepoint that was taken at or before it.`

func (a *app) rewindCommand() *cobra.Command {
	r := &rewind{app: a}
	cmd := a.editCommand("rewind", rewindHelp, r.plan)
	cmd.Example = `  weir rewind --to before-deploy --bootstrap-server kafka:9092
  weir rewind --to '2026-03-08 17:30'
  weir rewind --to 20m --execute`
	cmd.Flags().StringVar(&r.to, "to", "", "a savepoint's `NAME`, a time (local unless it has a zone), or how long ago")
	cmd.Flags().BoolVar(&r.acceptLoss, "accept-loss", false, "go back even if records since then cannot be read again")
	return required(a.withKafka(cmd), "to")
}

func (r *rewind) plan(ctx context.Context, e *admin.Edit, _ []string) error {
	p, err := r.pick(&e.Before)
	if err != nil {
		return err
	}
	r.note("going back to %s: %s", p.Name, describe(p))
	effects, err := e.Rewind(ctx, p)
	if err == nil {
		err = r.checkPositions(ctx, &e.After)
	}
	if err != nil {
		return err
	}
	if now := e.Before.Sharding.Count; effects.Shards != now {
		r.note("the job ran as %s then, but stays %s; `weir reshard --shards %d` changes that", runsAs(effects.Shards), runsAs(now), effects.Shards)
	}
	if effects.Repeats {
		r.note("sinks get the output since batch %d again; rows that were added to, or that the fixed code will not write, must be put back by hand", p.Batch)
	}
	if len(effects.Added) > 0 && !r.acceptLoss {
		err = r.refuse("%s is newer than the savepoint, so it starts afresh, and if that is at the latest offsets it misses what it has read; executing needs --accept-loss", list(effects.Added, ""))
	}
	if err == nil && len(effects.Lossy) > 0 && !r.acceptLoss {
		return r.refuse("%s cannot read its records again, so state loses those since the savepoint; executing needs --accept-loss", list(effects.Lossy, ""))
	}
	return err
}

func (r *rewind) pick(m *checkpoint.Manifest) (checkpoint.Savepoint, error) {
	if p, found := m.Savepoint(r.to); found {
		return p, nil
	}
	if ago, ok := parseDuration(r.to); ok {
		return r.latestAt(m, r.now().Add(-ago))
	}
	if at, ok := parseTime(r.to, r.now().Location()); ok {
		return r.latestAt(m, at)
	}
	return checkpoint.Savepoint{}, noSuchSavepoint(m, fmt.Sprintf("%q is neither a savepoint nor a time such as '2026-03-08 17:30' or 20m", r.to))
}

// latestAt returns the latest savepoint at or before a time. It compares milliseconds, which is
// what the list of savepoints shows, so a time copied from there picks its own savepoint.
func (r *rewind) latestAt(m *checkpoint.Manifest, at time.Time) (checkpoint.Savepoint, error) {
	earlier := slices.DeleteFunc(admin.Past(m), func(p checkpoint.Savepoint) bool {
		return time.Unix(0, p.Taken).UnixMilli() > at.UnixMilli()
	})
	if len(earlier) == 0 {
		return checkpoint.Savepoint{}, noSuchSavepoint(m, "no savepoint was taken at or before "+show(at))
	}
	r.note("--to is %s", show(at))
	return slices.MaxFunc(earlier, func(a, b checkpoint.Savepoint) int { return cmp.Compare(a.Taken, b.Taken) }), nil
}

// checkPositions refuses Kafka positions that the job could not go on from.
func (r *rewind) checkPositions(ctx context.Context, m *checkpoint.Manifest) error {
	sources := m.Names(checkpoint.Source)
	topics := topicsOf(m, sources...)
	if len(topics) == 0 {
		return nil
	}
	if !r.kafka.given() {
		r.note("the job will check at its start that Kafka still has these offsets; to check now, add --bootstrap-server")
		return nil
	}
	s, err := r.survey(ctx, topics)
	if err != nil {
		return err
	}
	defer s.client.Close()
	if gone := s.problems(m, sources); len(gone.rows) > 0 {
		return fmt.Errorf("the savepoint's records are gone from Kafka; choose a later one, or rewind without --bootstrap-server and then run `weir offsets reset`\n%s", gone)
	}
	return nil
}

func (s *survey) problems(m *checkpoint.Manifest, sources []string) *table {
	t := newTable("source", "partition", "offset", "problem")
	for _, source := range sources {
		saved := positionsOf(m, source)
		for _, p := range inOrder(saved) {
			if problem := s.problem(p, saved[p]); problem != "" {
				t.add(source, p.String(), saved[p].Offset, problem)
			}
		}
	}
	return t
}
