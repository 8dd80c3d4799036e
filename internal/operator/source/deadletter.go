package source

import (
	"context"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine/intake"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
)

// BadRecord has the fields of stream.BadRecord.
type BadRecord struct {
	Partition string
	Offset    int64
	Key, Data []byte
	Err       error
}

// deadLetter has the fields of stream.DeadLetter.
type deadLetter struct {
	Source, Partition string
	Offset            int64
	Key, Data         []byte
	Cause             string
}

// KeepDeadLetters returns a node for the source's bad records, which then neither
// stop the job nor are dropped. Their type, t, is stream.DeadLetter.
func (r *Reader) KeepDeadLetters(t erased.Type) *flow.Node {
	site := r.Node.Site
	r.deadLetters = r.Node.FusedOutput(site, t)
	r.deadLetters.Outlet = flow.DeadLetters
	r.deadLetters.NeedConsumer("its dead letters would be lost unseen; write or count them, or use Read")
	if !r.source.Splits {
		noInput := Source{Type: t, Read: func(context.Context, Feed) error { return nil }}
		r.saver = newReader(r.deadLetters, r.Node.Graph.NamedSite("Read", site.Name+" (dead letters)"), noInput)
		r.saver.plan.Replays = r.plan.Replays
		r.plan.DeadLetters = r.saver.plan
	}
	return r.deadLetters
}

// rejects takes the bad records of one block.
type rejects struct {
	feed    Feed
	drops   bool
	outcome *intake.Outcome
	kept    []deadLetter
}

func (r *rejects) add(bad BadRecord) error {
	switch {
	case r.feed.reader.deadLetters != nil:
		r.kept = append(r.kept, deadLetter{r.feed.Name, bad.Partition, bad.Offset, bad.Key, bad.Data, bad.Err.Error()})
	case !r.drops:
		return fmt.Errorf("%w; or keep bad records as dead letters with Job.TryRead", bad.Err)
	default:
		r.feed.Drop("dropped a record", bad.Err)
		if bad.Data != nil { // A record with no bytes says nothing about the decoder.
			r.outcome.Bad(bad.Offset, bad.Err)
		}
	}
	return nil
}

// send passes the dead letters down a lane.
func (r *rejects) send(lane *worker.Lane) {
	if kept := erased.Of(r.kept); kept.Len() > 0 {
		lane.Held.Bytes += kept.Weigh()
		r.feed.reader.deadLetters.Emitter(lane)(kept)
	}
}

// save hands the dead letters to the job as input that cannot be read again.
func (r *rejects) save() error {
	saver := r.feed.reader.saver
	switch {
	case len(r.kept) == 0:
		return nil
	case saver == nil:
		return errors.New("a SplitSource must give a range to each block that has bad records")
	}
	return Feed{r.feed.DeadLetters, saver}.Emit(erased.Of(r.kept))
}
