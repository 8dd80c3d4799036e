package engine

import (
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/state"
)

// isDurable reports whether a job keeps a checkpoint in its store.
func isDurable(ctx context.Context, config Config) bool {
	return state.Durable(state.Unwrap(ctx, config.Store, config.Name))
}

// A store that does not persist its data will do for sources that can replay:
// after a crash the job reads them again. It must not have the only copy of a record.

// refuse returns the error for a source that cannot replay. Risk is why the store
// would lose its records, and if that is nil, so is the result.
func (s *Source) refuse(risk error) error {
	if risk == nil {
		return nil
	}
	return fmt.Errorf("%v cannot read its records again, so the checkpoint must survive a crash: %w", s.Site, risk)
}

// checkRisk refuses the first source that is known never to replay.
func (g *Graph) checkRisk(risk error) error {
	for _, source := range g.Sources {
		if !source.Replays {
			return source.refuse(risk)
		}
	}
	return nil
}

// checkPersistence asks the store before any source is read. Should a source that
// claims to replay save a record even so, the run stops gracefully, which keeps
// what it has read, and then fails.
func (r *run) checkPersistence(ctx context.Context, c *checkpoint.Checkpoint) error {
	risk := c.CheckPersistence(ctx)
	if risk == nil {
		return nil
	}
	r.intake.journal.risk = risk
	r.intake.journal.added = func(source string) {
		for _, inlet := range r.inlets {
			if inlet.Name == source {
				r.stopWith(refusal{inlet.refuse(risk)})
			}
		}
	}
	return r.graph.checkRisk(risk)
}

// A refusal is the cause of a graceful stop that ends in an error.
type refusal struct{ error }

// CheckSaving returns why the source must not read input that it cannot read
// again, or nil if it may.
func (in *Inlet) CheckSaving() error {
	if risk := in.intake.journal.risk; risk != nil {
		return fmt.Errorf("the input cannot be read again, so the checkpoint must survive a crash: %w", risk)
	}
	return nil
}
