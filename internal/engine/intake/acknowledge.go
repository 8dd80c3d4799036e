package intake

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/worker"
)

const acknowledgeTimeout = 10 * time.Second

// An acknowledger tells a source what has been committed, without making the
// next batch wait.
type acknowledger struct {
	source      *Receiver
	acknowledge func(context.Context, map[string]checkpoint.Position) error
	committed   map[string]checkpoint.Position
	// latest holds the positions that are still to be told, if there are any.
	latest chan map[string]checkpoint.Position
	done   chan struct{}
}

// OnCommit has acknowledge called after commits. Only the first call counts.
func (r *Receiver) OnCommit(acknowledge func(context.Context, map[string]checkpoint.Position) error) {
	a := &acknowledger{r, acknowledge, r.startPositions(), make(chan map[string]checkpoint.Position, 1), make(chan struct{})}
	if r.acknowledger.CompareAndSwap(nil, a) {
		r.intake.config.Go(func() { a.work(r.Context()) })
	}
}

func (a *acknowledger) work(ctx context.Context) {
	defer close(a.done)
	for {
		select {
		case positions, ok := <-a.latest:
			if !ok {
				return
			}
			a.tell(ctx, positions)
		case <-ctx.Done():
			return
		}
	}
}

func (a *acknowledger) tell(parent context.Context, positions map[string]checkpoint.Position) {
	ctx, cancel := context.WithTimeout(parent, acknowledgeTimeout)
	defer cancel()
	if err := worker.Catch(func() error { return a.acknowledge(ctx, positions) }); err != nil && parent.Err() == nil {
		a.source.Log.Warn("telling the source what was committed failed", "error", err)
	}
}

// note replaces whatever is waiting to be told with the positions after input.
func (a *acknowledger) note(input checkpoint.Input) {
	checkpoint.AddMissing(a.committed, a.source.startPositions())
	input.Advance(a.committed)
	select {
	case <-a.latest:
	default:
	}
	a.latest <- a.source.owned(a.committed)
}

// Commit tells the sources that a batch with these inputs has been committed.
func (in *Intake) Commit(inputs map[string]checkpoint.Input) {
	for _, source := range in.Receivers {
		if a := source.acknowledger.Load(); a != nil {
			a.note(inputs[source.Name])
		}
		source.Progress.Commit(inputs[source.Name].Ranges)
	}
}

// FinishAcknowledging tells the sources once more what is committed, and waits for that.
func (in *Intake) FinishAcknowledging() {
	for _, source := range in.Receivers {
		if a := source.acknowledger.Load(); a != nil {
			a.note(checkpoint.Input{})
			close(a.latest)
			<-a.done
		}
	}
}
