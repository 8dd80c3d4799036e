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
	inlet     *Inlet
	committed map[string]checkpoint.Position
	// latest holds the positions that are still to be told, if there are any.
	latest chan map[string]checkpoint.Position
	done   chan struct{}
}

func (r *run) startAcknowledgers(ctx context.Context) {
	for _, inlet := range r.inlets {
		if inlet.Acknowledge == nil {
			continue
		}
		a := &acknowledger{inlet, inlet.Positions(), make(chan map[string]checkpoint.Position, 1), make(chan struct{})}
		r.acknowledgers = append(r.acknowledgers, a)
		r.background.Go(func() { a.work(ctx) })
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
	if err := catch(func() error { return a.inlet.Acknowledge(ctx, positions) }); err != nil && parent.Err() == nil {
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
	for _, a := range r.acknowledgers {
		a.note(checkpoint.Input{})
		close(a.latest)
		<-a.done
	}
}
