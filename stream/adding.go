package stream

import (
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/engine"
)

// An AddingSink adds each batch to what it has, so a job refuses, before it
// starts, to give it a window's early updates. A wrapper hides this method, so
// the sink should call [CheckAdding] too.
type AddingSink[T any] interface {
	Sink[T]
	// Adds reports whether this one does.
	Adds() bool
}

// CheckAdding returns a [Permanent] error if a sink's Write was given ctx with a
// window's early updates, which must not be added up. A sink calls it before it
// adds records to what it has. It works however the sink is wrapped.
func CheckAdding(ctx context.Context) error {
	if window, early := ctx.Value(earlyWindowKey{}).(string); early {
		return Permanent(errEarlyUpdates(window))
	}
	return nil
}

// earlyWindowKey finds, in a context, the name of the window whose early updates
// are being written.
type earlyWindowKey struct{}

// markEarly adds to ctx what CheckAdding needs to know of a step's batch. A
// window's early updates have batches of their own, but a session's are among
// its final results.
func (c cadence) markEarly(ctx context.Context, step *engine.Step) context.Context {
	if c.early == "" || c.clock == windowClock && step.Preview == "" {
		return ctx
	}
	return context.WithValue(ctx, earlyWindowKey{}, c.early)
}

func errEarlyUpdates(window string) error {
	return fmt.Errorf("it would take each early update of %q for new records; give it a window of its own, without them", window)
}
