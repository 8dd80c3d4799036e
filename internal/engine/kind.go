package engine

import "github.com/weirstream/weir/internal/checkpoint"

// A Kind says why a batch was made.
type Kind int

// The first six kinds have input from the sources. They come in pairs: one closes
// its tick, and the other was made before that, because its round was full or the
// run was ending.
const (
	Tick Kind = iota
	Early
	// BacklogTick and BacklogEarly are made while a run is still reading what came
	// when the job was down. Deadlines on batch time wait meanwhile, or keys would
	// seem silent only because the job was not listening.
	BacklogTick
	BacklogEarly
	// FlushTick and FlushEarly end a run that keeps no checkpoint, so they make
	// operators emit all that they hold.
	FlushTick
	FlushEarly

	// MissedTick is for a tick that passed with no batch, though a window was due.
	MissedTick
	// Window emits the event-time windows that end at one time, once they are complete.
	Window
	// WindowUpdate emits what one operator's window has so far.
	WindowUpdate
)

// kindOf works out the kind from the fields by which the checkpoint stores it.
func kindOf(intent checkpoint.Intent, flush bool) Kind {
	closing, early := Tick, Early
	switch {
	case intent.Updating != "":
		return WindowUpdate
	case intent.Window != 0:
		return Window
	case intent.CatchUp:
		return MissedTick
	case flush:
		closing, early = FlushTick, FlushEarly
	case intent.Backlog:
		closing, early = BacklogTick, BacklogEarly
	}
	if intent.Stamp.Closes {
		return closing
	}
	return early
}

// HasInput reports whether the batch is made of a round.
func (k Kind) HasInput() bool { return k < MissedTick }

// IsWindow reports whether the batch is for event-time windows.
func (k Kind) IsWindow() bool { return k == Window || k == WindowUpdate }

// ClosesTick reports whether no more input can belong to the batch's tick.
func (k Kind) ClosesTick() bool {
	return k == Tick || k == BacklogTick || k == FlushTick || k == MissedTick
}

// CatchesUp reports whether the batch makes up for downtime.
func (k Kind) CatchesUp() bool { return k == BacklogTick || k == BacklogEarly || k == MissedTick }

// Flushes reports whether operators must emit all that they hold.
func (k Kind) Flushes() bool { return k == FlushTick || k == FlushEarly }
