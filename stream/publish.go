package stream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/engine"
)

// Published is a result that a pipeline has published, for code that does not
// know its types, such as a dashboard. It is safe for concurrent use.
type Published interface {
	// Sample returns up to limit of the records.
	Sample(limit int) Sample
	// Find returns the pair of the key that decode writes through its argument,
	// a pointer to a key. The pair is nil if there is none. A result that is not
	// a state gives errors.ErrUnsupported.
	Find(decode func(key any) error) (pair any, err error)
}

// A Sample is some of a published result, as of a batch.
type Sample struct {
	Batch   int64 // zero until there has been one
	Time    time.Time
	Total   int
	Records []any
}

// Published returns what the pipeline publishes, by name.
func (j *Job) Published() map[string]Published { return maps.Clone(j.published) }

func (j *Job) publish(site *engine.Site, name string, result Published) {
	if site.Name = name; name == "" || j.published[name] != nil {
		j.report(site, fmt.Errorf("the name %q is empty or is already published; choose another", name))
	}
	j.published[name] = result
}

// Latest is the last batch of a stream that was committed.
type Latest[T any] struct{ batch atomic.Pointer[Batch[T]] }

// Publish keeps the stream's latest batch, for Go code and for package monitor,
// which shows it to whoever can reach its page.
func (s Stream[T]) Publish[N ~string](name N) *Latest[T] {
	in, site, latest := s.node, newSite("Publish"), new(Latest[T])
	in.job.publish(site, string(name), latest)
	addSink(toLeader(in, site), site, func(step *engine.Step, batch Batch[T]) func(context.Context, engine.LedgerSwap) error {
		step.AfterCommit(func() { latest.batch.Store(&batch) })
		return nil
	})
	return latest
}

// Batch returns the batch, which must not be changed. Its ID is zero until this
// run has committed one.
func (l *Latest[T]) Batch() Batch[T] {
	if batch := l.batch.Load(); batch != nil {
		return *batch
	}
	return Batch[T]{}
}

// Sample implements [Published].
func (l *Latest[T]) Sample(limit int) Sample {
	batch := l.Batch()
	sample := Sample{Batch: batch.ID, Time: batch.Time, Total: len(batch.Records)}
	for _, record := range batch.Records[:min(max(limit, 0), sample.Total)] {
		sample.Records = append(sample.Records, record)
	}
	return sample
}

// Find implements [Published].
func (*Latest[T]) Find(func(any) error) (any, error) { return nil, errors.ErrUnsupported }
