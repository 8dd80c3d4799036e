package engine

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/checkpoint"
)

// A journal holds the records that cannot be read again, from their arrival
// until the checkpoint has them. Each source's frames are numbered from one.
type journal struct {
	latest  map[string]int64
	unsaved map[string]checkpoint.Change
	// risk is why the store would lose the frames in a crash, and added is told of
	// each frame. Both are nil if it would not, and are set before any source runs.
	risk  error
	added func(source string)
}

func newJournal() journal {
	return journal{latest: map[string]int64{}, unsaved: map[string]checkpoint.Change{}}
}

func (j *journal) add(source string, data []byte) (tag int64) {
	if j.added != nil {
		j.added(source)
	}
	j.latest[source]++
	frame := checkpoint.Frame{Tag: j.latest[source], Data: data}
	j.unsaved[source] = checkpoint.Change{Frames: append(j.unsaved[source].Frames, frame)}
	return frame.Tag
}

// withUnsaved calls save with the frames that have not been saved. Calls take
// turns, so that frames reach the checkpoint in order.
func (r *run) withUnsaved(ctx context.Context, save func(map[string]checkpoint.Change) error) error {
	if r.saving.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer r.saving.Release(1)
	r.intake.mu.Lock()
	unsaved := r.intake.journal.unsaved
	r.intake.journal.unsaved = map[string]checkpoint.Change{}
	r.intake.mu.Unlock()
	return save(unsaved)
}

func (r *run) saveJournal(ctx context.Context) error {
	return r.withUnsaved(ctx, func(unsaved map[string]checkpoint.Change) error {
		if len(unsaved) == 0 {
			return nil
		}
		return r.checkpoint.Append(ctx, unsaved)
	})
}

// whileKeepingJournal calls work, and saves the journal every interval until it
// returns. Each intent saves the journal too, but work may hold the next one up.
func (r *run) whileKeepingJournal(ctx context.Context, work func(context.Context) error) error {
	if r.checkpoint == nil {
		return work(ctx)
	}
	group, workCtx := errgroup.WithContext(ctx)
	done := make(chan struct{})
	group.Go(func() error {
		for {
			select {
			case <-r.Clock.At(r.Clock.Now().Add(r.Interval)):
				if err := r.saveJournal(ctx); err != nil {
					return err
				}
			case <-done:
				return nil
			}
		}
	})
	err := work(workCtx)
	close(done)
	return cmp.Or(group.Wait(), err)
}
