package intake

import (
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/checkpoint"
)

// Records that cannot be read again go to a write-ahead log in the checkpoint. Each
// source has its own, whose frames are numbered from one. The intake holds a frame
// from its arrival until the run takes it to save.

// appendWAL adds a frame, and returns its number. It needs the lock.
func (in *Intake) appendWAL(source *Receiver, data []byte) (tag int64) {
	if in.risk != nil {
		in.refuse(source.unsafe(in.risk))
	}
	source.lastTag++
	frame := checkpoint.Frame{Tag: source.lastTag, Data: data}
	in.unsaved[source.Name] = checkpoint.Change{Frames: append(in.unsaved[source.Name].Frames, frame)}
	return frame.Tag
}

// TakeUnsaved returns, by source, the frames that have come since it was last called.
func (in *Intake) TakeUnsaved() map[string]checkpoint.Change {
	in.mu.Lock()
	defer in.mu.Unlock()
	unsaved := in.unsaved
	in.unsaved = map[string]checkpoint.Change{}
	return unsaved
}

// Restore loads each source's positions, skips and write-ahead log.
func (in *Intake) Restore(ctx context.Context, c *checkpoint.Checkpoint) error {
	manifest := c.Manifest()
	in.checkpoint, in.resumed = c, manifest.Last.ID > 0
	for _, r := range in.Receivers {
		entry := manifest.Entries[r.Name]
		r.positions, r.skips, r.lastTag = entry.Positions, entry.Skips, entry.Rows.Horizon
		r.Progress.Start(r.owned(entry.Positions))
		err := c.Read(ctx, r.Name, func(frame checkpoint.Frame) error {
			r.saved, r.lastTag = append(r.saved, frame), frame.Tag
			return nil
		})
		if err != nil {
			return fmt.Errorf("restoring %v: %w", r.Site, err)
		}
	}
	return nil
}

// recall admits the saved frames up to a number.
func (r *Receiver) recall(until int64) error {
	for ; len(r.saved) > 0 && r.saved[0].Tag <= until; r.saved = r.saved[1:] {
		block := r.Recall(r.saved[0].Data, r)
		block.tag = r.saved[0].Tag
		r.saved[0].Data = nil
		if _, err := r.Admit(block); err != nil {
			return err
		}
	}
	return nil
}

// A store that loses its data in a crash will do for sources that can replay, since
// the job can read them again. It must not have the only copy of a record.

// CheckRisk refuses the first source that is known never to replay. Risk is why the
// store would lose its data, or nil if it would not.
func CheckRisk(sources []*Source, risk error) error {
	for _, source := range sources {
		if risk != nil && !source.Replays {
			return source.unsafe(risk)
		}
	}
	return nil
}

// SetRisk is [CheckRisk] for a run, before it reads. Should a source that claims to
// replay use the write-ahead log even so, refuse is called with the error.
func (in *Intake) SetRisk(risk error, refuse func(error)) error {
	in.risk, in.refuse = risk, refuse
	return CheckRisk(in.config.Sources, risk)
}

func (s *Source) unsafe(risk error) error {
	return fmt.Errorf("%v cannot read its records again, so the checkpoint must survive a crash: %w", s.Site, risk)
}

// CheckSaving returns why the source must not read input that it cannot read
// again, or nil if it may.
func (r *Receiver) CheckSaving() error {
	if risk := r.intake.risk; risk != nil {
		return fmt.Errorf("the input cannot be read again, so the checkpoint must survive a crash: %w", risk)
	}
	return nil
}
