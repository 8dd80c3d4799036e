package stream

import (
	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/intake"
	"github.com/weirstream/weir/internal/engine/memory"
	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/internal/retry"
)

// Errors that [Job.Run] may wrap.
var (
	// ErrCorrupt means that a part of the checkpoint is missing or damaged.
	ErrCorrupt = checkpoint.ErrCorrupt
	// ErrIncompatible means that the job cannot read what the checkpoint holds.
	ErrIncompatible = checkpoint.ErrIncompatible
	// ErrDeposed means that another run of the job took the checkpoint over.
	ErrDeposed = checkpoint.ErrDeposed
	// ErrRolledBack means that the store lost commits that the run could not
	// write again. The next run goes on from what is left.
	ErrRolledBack = checkpoint.ErrRolledBack
	// ErrLedger means that a transactional sink and the checkpoint disagree, so
	// that going on would lose output or repeat it.
	ErrLedger = checkpoint.ErrLedger
	// ErrMemory means that one value of a state is larger than [Config.StateLimit].
	ErrMemory = memory.ErrLimit
	// ErrDisk means that a job with no checkpoint could not keep state in
	// [Config.StateDir], as when that is full.
	ErrDisk = segment.ErrDisk
	// ErrUndecodable means that a source dropped so many records in a row that its
	// decoder is the likely cause. Their positions are not committed.
	ErrUndecodable = intake.ErrUndecodable
	// ErrStopTimeout means that a cancelled run did not commit in time.
	ErrStopTimeout = engine.ErrStopTimeout
)

// Permanent marks an error as one that retrying cannot cure, so that it ends
// the run. Permanent(nil) is nil.
func Permanent(err error) error { return retry.Permanent(err) }

// Bad marks a decoder's error as the fault of the record, which is then set aside
// and not tried again. Bad(nil) is nil.
func Bad(err error) error { return retry.Bad(err) }
