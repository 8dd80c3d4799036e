package stream

import (
	"context"

	"github.com/weirstream/weir/internal/flow"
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
func CheckAdding(ctx context.Context) error { return Permanent(flow.CheckAdding(ctx)) }
