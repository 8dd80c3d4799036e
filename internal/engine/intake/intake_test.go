package intake_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/intake"
	"github.com/weirstream/weir/internal/engine/progress"
	"github.com/weirstream/weir/internal/engine/worker"
)

// start returns an intake of one source, with a budget of 100 bytes.
func start(t *testing.T, gate intake.Gate) (*intake.Intake, *intake.Receiver) {
	in := intake.New(t.Context(), intake.Config{
		Sources: []*intake.Source{{Site: &worker.Site{Name: "in"}}}, Lanes: worker.NewLanes(2, 1, 0, 0), Budget: 100,
		Gate: gate, Now: time.Now, Log: slog.New(slog.DiscardHandler), Go: func(work func()) { go work() },
	})
	return in, in.Receivers[0]
}

func span(partition string, from, until int64) checkpoint.Range {
	return checkpoint.Range{Partition: partition, From: checkpoint.Position{Offset: from}, Until: checkpoint.Position{Offset: until}}
}

func holding(r checkpoint.Range, bytes int) intake.Block {
	return intake.Block{Range: r, Run: func(lane *worker.Lane, _ *intake.Outcome) error { lane.Held.Bytes += bytes; return nil }}
}

// admit returns a channel that closes once the blocks are in, and waits until nothing
// more can happen.
func admit(to *intake.Receiver, blocks ...intake.Block) <-chan struct{} {
	admitted := make(chan struct{})
	go func() {
		if _, err := to.Admit(blocks...); err == nil {
			close(admitted)
		}
	}()
	synctest.Wait()
	return admitted
}

func isClosed(c <-chan struct{}) bool {
	synctest.Wait()
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func seal(t *testing.T, in *intake.Intake) []checkpoint.Range {
	round, err := in.Seal(t.Context())
	require.NoError(t, err)
	return round.Inputs()["in"].Ranges
}

func TestAFullRoundKeepsSourcesWaitingUntilItsSeal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, source := start(t, nil)
		admit(source, holding(span("a", 0, 1), 60))
		assert.Empty(t, in.Filling().Ready)
		admit(source, holding(span("b", 0, 1), 0), holding(span("a", 1, 2), 60))
		assert.Len(t, in.Filling().Ready, 1)

		next := admit(source, holding(span("a", 2, 3), 0))
		assert.False(t, isClosed(next))
		assert.Equal(t, []checkpoint.Range{span("a", 0, 2), span("b", 0, 1)}, seal(t, in))
		assert.True(t, isClosed(next))
		assert.Equal(t, []checkpoint.Range{span("a", 2, 3)}, seal(t, in))
	})
}

func TestARoundFailsWithItsEarliestError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, source := start(t, nil)
		failing := func(after time.Duration, text string) intake.Block {
			return intake.Block{Run: func(*worker.Lane, *intake.Outcome) error { time.Sleep(after); return errors.New(text) }}
		}
		admit(source, failing(time.Second, "first"), failing(0, "second"))
		_, err := in.Seal(t.Context())
		assert.EqualError(t, err, `reading "in": first`)
	})
}

func TestAPanicNamesItsRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, source := start(t, nil)
		slice := func(from, until int64) intake.Run {
			return func(*worker.Lane, *intake.Outcome) error {
				if from <= 37 && 37 < until {
					panic("poison")
				}
				return nil
			}
		}
		admit(source, intake.Block{Range: span("a", 10, 100), Run: slice(10, 100), Slice: slice})
		_, err := in.Seal(t.Context())
		assert.ErrorContains(t, err, `partition "a", offset 37: `)
	})
}

func TestBadRecordsInARowAreWithheldAndThenStopTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, source := start(t, nil)
		bad := func(from, until int64) intake.Block {
			return intake.Block{Range: span("a", from, until), Drops: true, Run: func(_ *worker.Lane, o *intake.Outcome) error {
				if from == 0 {
					o.Good()
				}
				for offset := from; offset < until; offset++ {
					o.Bad(offset, errors.New("bad"))
				}
				return nil
			}}
		}
		admit(source, bad(0, 1))
		assert.Len(t, seal(t, in), 1)
		admit(source, bad(1, 99))
		assert.Empty(t, seal(t, in))
		admit(source, bad(99, 100))
		_, err := in.Seal(t.Context())
		assert.ErrorIs(t, err, intake.ErrUndecodable)
	})
}

func TestTheWriteAheadLogNumbersFramesInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, source := start(t, nil)
		admit(source, intake.Block{Frame: []byte("x")}, intake.Block{Frame: []byte("y")})
		assert.Equal(t, []checkpoint.Frame{{Tag: 1, Data: []byte("x")}, {Tag: 2, Data: []byte("y")}}, in.TakeUnsaved()["in"].Frames)
		assert.Empty(t, in.TakeUnsaved())
		round, err := in.Seal(t.Context())
		require.NoError(t, err)
		assert.EqualValues(t, 2, round.Inputs()["in"].LastFrame)
	})
}

func TestAReplayIgnoresTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, source := start(t, nil)
		source.Replay = func(context.Context, []checkpoint.Range, *intake.Receiver) error {
			assert.True(t, isClosed(admit(source, holding(span("a", 0, 1), 500))))
			assert.True(t, isClosed(admit(source, holding(span("a", 1, 2), 500))))
			return nil
		}
		require.NoError(t, in.Replay(t.Context(), map[string]checkpoint.Input{"in": {Ranges: []checkpoint.Range{span("a", 0, 2)}}}))
		assert.EqualValues(t, 2, source.Positions()["a"].Offset)
	})
}

type gate struct {
	position int64
	full     bool
}

func (*gate) BeforeBlock(*worker.Lane)                     {}
func (*gate) AfterBlock(*worker.Lane, string, string, int) {}
func (*gate) Ahead(string) map[string]bool                 { return nil }

func (g *gate) Sealed(offsets map[string]map[string]progress.Offsets, full bool) {
	g.position, g.full = offsets["in"]["a"].Position, full
}

func TestARoundBehindAGateTakesInputOnlyWhileItIsOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g gate
		in, source := start(t, &g)
		first := admit(source, holding(span("a", 0, 1), 0))
		assert.False(t, isClosed(first))
		in.Open(time.Now().Add(time.Minute))
		assert.True(t, isClosed(first))

		time.Sleep(2 * time.Minute)
		second := admit(source, holding(span("a", 1, 2), 0))
		assert.Equal(t, []checkpoint.Range{span("a", 0, 1)}, seal(t, in))
		assert.Equal(t, gate{position: 1, full: true}, g)
		assert.False(t, isClosed(second))
		in.Open(time.Time{})
		assert.True(t, isClosed(second))
	})
}
