package engine

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
)

const acknowledgeTimeout = 10 * time.Second

// An acknowledger tells a source what has been committed, without making the
// next batch wait.
type acknowledger struct {
	inlet       *Inlet
	acknowledge func(context.Context, map[string]checkpoint.Position) error
	committed   map[string]checkpoint.Position
	// latest holds the positions that are still to be told, if there are any.
	latest chan map[string]checkpoint.Position
	done   chan struct{}
}

// OnCommit has acknowledge told of commits, unless something already is.
func (in *Inlet) OnCommit(acknowledge func(context.Context, map[string]checkpoint.Position) error) {
	a := &acknowledger{in, acknowledge, in.Positions(), make(chan map[string]checkpoint.Position, 1), make(chan struct{})}
	if in.acknowledger.CompareAndSwap(nil, a) {
		in.background.Go(func() { a.work(in.Context()) })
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
	if err := catch(func() error { return a.acknowledge(ctx, positions) }); err != nil && parent.Err() == nil {
		a.inlet.Log.Warn("telling the source what was committed failed", "error", err)
	}
}

// note replaces whatever is waiting to be told with the positions after input.
func (a *acknowledger) note(input checkpoint.Input) {
	checkpoint.Fill(a.committed, a.inlet.Positions())
	input.Advance(a.committed)
	select {
	case <-a.latest:
	default:
	}
	a.latest <- a.inlet.owned(a.committed)
}

// finishAcknowledgers tells the sources once more, and waits for that.
func (r *run) finishAcknowledgers() {
	for _, inlet := range r.inlets {
		if a := inlet.acknowledger.Load(); a != nil {
			a.note(checkpoint.Input{})
			close(a.latest)
			<-a.done
		}
	}
}
