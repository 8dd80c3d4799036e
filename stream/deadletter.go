package stream

import (
	"context"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/engine"
)

// A BadRecord is input that a source could not decode.
type BadRecord struct {
	// Partition and Offset say where it is. Input that cannot be read again may
	// give any name, such as its sender's address.
	Partition string
	Offset    int64
	// Key and Data are its bytes. Data is nil if there are none to give, as in a
	// tombstone or a line that is too long to hold.
	Key, Data []byte
	// Err says what is wrong. If the record may be dropped, it also says where, for the log.
	Err error
}

// A DeadLetter is a [BadRecord] as a job's stream carries it. Its field names are
// part of the checkpoint's format.
type DeadLetter struct {
	Source, Partition string
	Offset            int64
	Key, Data         []byte
	Cause             string
}

// TryRead is [Job.Read] with a second stream, which takes the source's bad records
// and must have a consumer. They then neither stop the job nor are dropped, and are
// output with the same guarantees as good ones.
func (j *Job) TryRead[T any](name string, source Source[T]) (records Stream[T], rejected Stream[DeadLetter]) {
	site := j.namedSite("Read", name)
	r := newReader(j, site, source)
	letters := follow[DeadLetter](r.node, site)
	letters.outlet = deadLetters
	letters.needConsumer(site, "its dead letters would be lost unseen; write or count them, or use Read")
	r.rejecter.letters = letters
	if !splits(source) {
		r.rejecter.saver = addReader(letters, j.namedSite("Read", name+" (dead letters)"), Source[DeadLetter](noInput{}))
		r.erased.Letters = r.rejecter.saver.erased
		r.erased.Letters.Replays = r.erased.Replays
	}
	return Stream[T]{r.node}, Stream[DeadLetter]{letters}
}

// noInput is the source under whose name the checkpoint saves the dead letters of
// input that cannot be read again.
type noInput struct{}

func (noInput) Read(context.Context, *Feed[DeadLetter]) error { return nil }

// A rejecter decides what becomes of one source's bad records.
type rejecter struct {
	source  string
	letters *node[DeadLetter]   // nil unless the job takes them
	saver   *reader[DeadLetter] // nil unless it may have to save them
}

// A rejection gathers the bad records of one block.
type rejection struct {
	*rejecter
	inlet   *engine.Inlet
	outcome *engine.Outcome
	strict  bool
	kept    []DeadLetter
}

func (r *rejection) reject(bad BadRecord) error {
	switch {
	case r.letters != nil:
		r.kept = append(r.kept, DeadLetter{r.source, bad.Partition, bad.Offset, bad.Key, bad.Data, bad.Err.Error()})
	case r.strict:
		return withWayOut(bad.Err)
	default:
		r.inlet.Drop("dropped a record", bad.Err)
		if bad.Data != nil { // a record with no bytes says nothing about the decoder
			r.outcome.Bad(bad.Offset, bad.Err)
		}
	}
	return nil
}

func withWayOut(cause error) error {
	return fmt.Errorf("%w; or keep bad records as dead letters with Job.TryRead", cause)
}

// send passes the dead letters down a lane.
func (r *rejection) send(lane *engine.Lane) {
	if len(r.kept) > 0 {
		lane.Hold(weigh(r.kept))
		r.letters.emitter(lane)(r.kept)
	}
}

// save hands the dead letters to the job as input that cannot be read again.
func (r *rejection) save() error {
	switch {
	case len(r.kept) == 0:
		return nil
	case r.saver == nil:
		return errors.New("a SplitSource must give a range to each block that has bad records")
	}
	feed := Feed[DeadLetter]{r.saver, r.inlet.Letters}
	return feed.Emit(r.kept...)
}
