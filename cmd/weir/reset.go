package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/checkpoint/admin"
)

// A reset is one run of `weir offsets reset`. The file reset_scope.go chooses the partitions,
// reset_target.go computes their offsets, and reset_move.go gives those to the sources.
type reset struct {
	*app
	given func(flag string) bool

	topics                   []string
	allTopics                bool
	source                   string
	offset, shift            int64
	earliest, latest         bool
	datetime, duration, file string
	keepState, clearState    bool
}

const resetHelp = `Move a job's Kafka offsets, as kafka-consumer-groups --reset-offsets does.

An offset outside the partition's range is brought into it, with a note. State
does not move with the offsets, so going back counts records twice unless you
clear it. To take both back together, use weir rewind.

With --source, this also seeds a job or a source that has not run yet.`

func (a *app) resetCommand() *cobra.Command {
	r := &reset{app: a}
	cmd := command("reset", resetHelp, r.run)
	cmd.Example = `  weir offsets reset --bootstrap-server kafka:9092 --topic orders:0,1 --shift-by -100
  weir offsets reset --bootstrap-server kafka:9092 --all-topics --to-earliest --clear-state --execute
  weir offsets reset --bootstrap-server kafka:9092 --from-file offsets.csv --source orders --execute`
	flags := cmd.Flags()
	r.given = flags.Changed
	flags.StringArrayVar(&r.topics, "topic", nil, "a `TOPIC` to reset, or TOPIC:0,1 for some partitions; may be repeated")
	flags.BoolVar(&r.allTopics, "all-topics", false, "reset every topic that the job has read")
	flags.StringVar(&r.source, "source", "", "the source's `NAME`, if it is new or several read the topic")
	flags.Var(decimal{&r.offset}, "to-offset", "go to offset `N`")
	flags.BoolVar(&r.earliest, "to-earliest", false, "go to the start of the log")
	flags.BoolVar(&r.latest, "to-latest", false, "go to the last stable offset")
	flags.StringVar(&r.datetime, "to-datetime", "", "go to `TIME`, as in 2026-03-08T17:30:00.000; UTC unless it has a zone")
	flags.StringVar(&r.duration, "by-duration", "", "go to `DURATION` ago, as in PT1H30M, P2D or 90m")
	flags.Var(decimal{&r.shift}, "shift-by", "move by `N`, which may be negative")
	flags.StringVar(&r.file, "from-file", "", "go to the offsets in a CSV `FILE` of topic,partition,offset, or - for stdin")
	flags.BoolVar(&r.keepState, "keep-state", false, "leave keyed state and windows as they are")
	flags.BoolVar(&r.clearState, "clear-state", false, "empty all keyed state and windows, and start event time afresh")
	targets := []string{"to-offset", "to-earliest", "to-latest", "to-datetime", "by-duration", "shift-by", "from-file"}
	cmd.MarkFlagsOneRequired(targets...)
	cmd.MarkFlagsMutuallyExclusive(targets...)
	cmd.MarkFlagsMutuallyExclusive("topic", "all-topics")
	cmd.MarkFlagsMutuallyExclusive("keep-state", "clear-state")
	return required(a.withKafka(a.withExecute(cmd)), "bootstrap-server")
}

func (r *reset) run(ctx context.Context, args []string) error {
	j, err := r.openToChange(ctx, true)
	if err != nil {
		return err
	}
	if !j.Exists() {
		if r.source == "" {
			return fmt.Errorf("%w; to seed a new job, name its source with --source", noSuchJob(ctx, j.store, fmt.Sprintf("there is no job %q", j.name)))
		}
		r.note("there is no job %q yet, so this creates it", j.name)
	}
	return r.change(ctx, j, r.plan, args)
}

func (r *reset) plan(ctx context.Context, e *admin.Edit, _ []string) error {
	if !r.execute && r.isRunning(&e.Before) {
		e.Before.Intent, e.After.Intent = nil, nil // A batch in progress should not make a dry run fail.
	}
	wanted, err := r.scope(ctx, &e.Before)
	if err != nil {
		return err
	}
	s, err := r.survey(ctx, wanted.topics())
	if err != nil {
		return err
	}
	defer s.client.Close()
	target, err := r.target(ctx, s, wanted)
	if err != nil {
		return err
	}
	for _, topic := range wanted.topics() {
		if err := r.moveTopic(e, s, topic, wanted[topic], target); err != nil {
			return err
		}
	}
	return r.settleState(e)
}

// settleState keeps or clears the job's state, as the flags say.
func (r *reset) settleState(e *admin.Edit) error {
	names := e.Before.Operators()
	if r.keepState && e.Before.Last.Watermark > 0 {
		r.note("the watermark stays at %s, so any earlier record that is read again is late", show(time.Unix(0, e.Before.Last.Watermark)))
	}
	switch {
	case r.keepState, len(names) == 0:
		return nil
	case !r.clearState:
		return r.refuse("the job has state in %s, which does not move with the offsets; "+
			"executing needs --keep-state or --clear-state, or use `weir rewind` to take both back", list(names, ""))
	}
	for _, name := range names {
		if e.After.Entries[name] == nil { // It held waiting records, and was dropped with its operator.
			continue
		}
		if err := e.Drop(name); err != nil {
			return err
		}
	}
	return nil
}
