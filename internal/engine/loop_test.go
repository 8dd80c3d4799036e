package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/intake"
	"github.com/weirstream/weir/internal/engine/lockstep"
	"github.com/weirstream/weir/internal/engine/status"
	"github.com/weirstream/weir/internal/engine/watermark"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/internal/shard/shuffle"
	"github.com/weirstream/weir/state"
)

// These tests run in a synctest bubble, so this clock moves only when all else waits.
type clock struct{}

func (clock) Now() time.Time                  { return time.Now() }
func (clock) At(t time.Time) <-chan time.Time { return time.After(time.Until(t)) }

// A rig is a graph of one source, one stage and one sink, which note what they see.
type rig struct {
	graph  engine.Graph
	config engine.Config
	board  *status.Board
	events []string
	// write is what the sink returns.
	write func() error
}

func newRig(store state.Store, read func(context.Context, *intake.Receiver) error) *rig {
	log := slog.New(slog.DiscardHandler)
	r := &rig{board: status.NewBoard(time.Second, log), write: func() error { return nil }}
	r.config = engine.Config{
		Name: "rig", Interval: time.Second, Store: store, Workers: 1, Budget: 100, StopTimeout: time.Minute,
		Clock: clock{}, Log: log, Topology: engine.Alone{}, Observer: r.board,
		Report: func(report *engine.Report) { r.note("report %d", report.ID) },
	}
	r.graph.Sources = []*intake.Source{{
		Site: &worker.Site{Name: "in"}, Layout: checkpoint.Layout{Kind: checkpoint.Source}, Read: read, Replays: true,
		Replay: func(_ context.Context, ranges []checkpoint.Range, to *intake.Receiver) error {
			r.note("replay %d-%d", ranges[0].From.Offset, ranges[0].Until.Offset)
			return admit(to, ranges[0].From.Offset, 0)
		},
	}}
	r.graph.Stages = []*engine.Stage{{Site: &worker.Site{Name: "stage"}, Finish: func(step *engine.Step) {
		r.note("finish %d %s", step.ID, kinds[step.Kind])
		step.AfterCommit(func() { r.note("committed %d", step.ID) })
	}}}
	r.graph.Sinks = []*engine.Sink{{Site: &worker.Site{Name: "out"}, Take: func(step *engine.Step) engine.Write {
		return func(context.Context, engine.LedgerSwap) error {
			r.note("write %d", step.ID)
			return r.write()
		}
	}}}
	return r
}

var kinds = map[engine.Kind]string{engine.Tick: "tick", engine.Early: "early"}

func (r *rig) note(format string, args ...any) {
	r.events = append(r.events, fmt.Sprintf(format, args...))
}

func (r *rig) run(ctx context.Context) error { return engine.Run(ctx, &r.graph, r.config) }

// admit gives the job the record at an offset, which holds some bytes until its batch.
func admit(to *intake.Receiver, offset int64, bytes int) error {
	_, err := to.Admit(intake.Block{
		Range: checkpoint.Range{Partition: "p", From: checkpoint.Position{Offset: offset}, Until: checkpoint.Position{Offset: offset + 1}},
		Run:   func(lane *worker.Lane, _ *intake.Outcome) error { lane.Held.Bytes += bytes; return nil },
	})
	return err
}

func batch(id int, kind string) []string {
	return []string{fmt.Sprintf("finish %d %s", id, kind), fmt.Sprint("write ", id), fmt.Sprint("committed ", id), fmt.Sprint("report ", id)}
}

func TestTheLoopSealsWhenFullAtATickAndAtTheEnd(t *testing.T) {
	for name, store := range map[string]state.Store{"durable": state.Fake(), "volatile": state.Memory()} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(store, func(_ context.Context, to *intake.Receiver) error {
				err := admit(to, 0, 100)
				time.Sleep(1500 * time.Millisecond)
				return errors.Join(err, admit(to, 1, 0))
			})
			require.NoError(t, r.run(t.Context()))
			assert.Equal(t, append(append(batch(1, "early"), batch(2, "tick")...), batch(3, "early")...), r.events, name)
		})
	}
}

func TestAFailedSourceHasItsInputCommittedFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broken := errors.New("broken")
		r := newRig(state.Fake(), func(_ context.Context, to *intake.Receiver) error { return errors.Join(admit(to, 0, 0), broken) })
		require.ErrorIs(t, r.run(t.Context()), broken)
		assert.Equal(t, batch(1, "early"), r.events)
	})
}

func TestAnUncommittedBatchIsRepeatedBeforeAnythingIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, refused := state.Fake(), errors.New("refused")
		first := newRig(store, func(_ context.Context, to *intake.Receiver) error { return admit(to, 7, 0) })
		first.write = func() error { return retry.Permanent(refused) }
		require.ErrorIs(t, first.run(t.Context()), refused)
		assert.Equal(t, batch(1, "early")[:2], first.events)

		var resumedAt int64
		second := newRig(store, func(_ context.Context, to *intake.Receiver) error {
			resumedAt = to.Positions()["p"].Offset
			return nil
		})
		require.NoError(t, second.run(t.Context()))
		assert.Equal(t, append([]string{"replay 7-8"}, batch(1, "early")...), second.events)
		assert.EqualValues(t, 8, resumedAt)
	})
}

func TestTheObserverSeesWhatTheRunWaitsFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := errors.New("down")
		r := newRig(state.Fake(), func(ctx context.Context, to *intake.Receiver) error {
			to.Progress.Ends(map[string]int64{"p": 5})
			err := admit(to, 0, 0)
			<-ctx.Done()
			return err
		})
		r.write = func() error { return down }
		ctx, stop := context.WithCancel(t.Context())
		result := make(chan error)
		go func() { result <- r.run(ctx) }()
		time.Sleep(2 * time.Second)

		view := r.board.View()
		assert.Equal(t, engine.Running, view.Phase)
		require.NotNil(t, view.Blocked)
		assert.Contains(t, view.Blocked.On, `"out"`)
		assert.Equal(t, down, view.Blocked.Err)
		require.Len(t, view.Partitions, 1)
		assert.EqualValues(t, 4, view.Partitions[0].Lag())

		stop()
		assert.ErrorIs(t, <-result, engine.ErrStopTimeout)
		assert.Nil(t, r.board.View().Blocked)
	})
}

// A viewer is a log's output that asks for the job's status, as a user's handler may.
type viewer struct {
	board *status.Board
	text  strings.Builder
}

func (v *viewer) Write(line []byte) (int, error) {
	v.board.View()
	return v.text.Write(line)
}

func TestALogHandlerMayAskForTheStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(state.Fake(), func(_ context.Context, to *intake.Receiver) error {
			_, err := to.Admit(intake.Block{Run: func(lane *worker.Lane, _ *intake.Outcome) error {
				lane.Seen[0] = watermark.Observation{Count: 1, Newest: 5, Recent: [3]int64{2: 5}}
				return nil
			}})
			time.Sleep(5500 * time.Millisecond)
			return err
		})
		log := &viewer{board: r.board}
		r.config.Log = slog.New(slog.NewTextHandler(log, nil))
		r.graph.Assigners = []watermark.Assigner{{Name: "time", Sources: []string{"in"}, Idle: time.Second}}
		require.NoError(t, r.run(t.Context()))
		assert.Equal(t, 1, strings.Count(log.text.String(), "every partition is idle"))
	})
}

func TestAShardThatFailsStillAcknowledgesItsLastCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var acknowledged int64
		r := newRig(state.Fake(), func(ctx context.Context, to *intake.Receiver) error {
			to.OnCommit(func(ctx context.Context, positions map[string]checkpoint.Position) error {
				err := retry.Pause(ctx, 3*time.Second)
				if err == nil {
					acknowledged = positions["p"].Offset
				}
				return err
			})
			err := admit(to, 0, 0)
			<-ctx.Done()
			return err
		})
		only, refused := shard.Shard{Count: 1}, errors.New("refused")
		r.config.Topology = lockstep.NewMember(only, new(shuffle.Memory).Log(only), "")
		r.config.Topology.SetSignature("rig")
		r.write = func() error {
			if slices.Contains(r.events, "committed 1") {
				return retry.Permanent(refused)
			}
			return nil
		}
		require.ErrorIs(t, r.run(t.Context()), refused)
		assert.EqualValues(t, 1, acknowledged)
	})
}
