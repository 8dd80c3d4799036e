package stream

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/keyed"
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
func (j *Job) Published() map[string]Published {
	all := make(map[string]Published, len(j.graph.Published))
	for name, result := range j.graph.Published {
		all[name] = result.(Published)
	}
	return all
}

// publish names a result, and returns the site of the operator that does so.
func publish(g *flow.Graph, operator, name string, result Published) *worker.Site {
	site := flow.NewSite(operator)
	site.Name = name
	if name == "" || g.Published[name] != nil {
		g.Refusef(site, "the name %q is empty or is already published; choose another", name)
	}
	g.Published[name] = result
	return site
}

// Latest is the last batch of a stream that was committed.
type Latest[T any] struct{ batch atomic.Pointer[Batch[T]] }

// Publish keeps the stream's latest batch, for Go code and for package monitor,
// which shows it to whoever can reach its page.
func (s Stream[T]) Publish[N ~string](name N) *Latest[T] {
	latest := new(Latest[T])
	site := publish(s.out.Node.Graph, "Publish", string(name), latest)
	s.out.Node.ToLeader(site).AddSink(site, func(step *engine.Step, batch flow.Batch) engine.Write {
		step.AfterCommit(func() { latest.batch.Store(new(batchOf[T](batch))) })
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

// Committed is an operator's state as of the last commit. It is empty until the
// operator's first batch of the run. Its values must not be changed.
type Committed[K comparable, S any] struct {
	state *keyed.Published[K, S]
	log   *slog.Logger
}

// PublishState shows the state to Go code and to package monitor, which shows it
// to whoever can reach its page. While the state fits in memory twice over, that is
// a copy. Beyond that it is read from disk.
func (o *stateOutputs[K, S]) PublishState(name string) *Committed[K, S] {
	g := o.state.Graph()
	committed := &Committed[K, S]{o.state.Publish(), g.Log.With("published", name)}
	publish(g, "PublishState", name, committed)
	return committed
}

// Lookup returns a key's state, if it has one. It can fail only if the state is on
// disk, and must be read from a checkpoint store that is not answering.
func (c *Committed[K, S]) Lookup(ctx context.Context, key K) (state S, ok bool, err error) {
	return c.state.Get(ctx, key)
}

// Get is [Committed.Lookup] for a caller that can wait. It waits for the store as
// the job does. If the job would stop, it logs the error and reports no state.
func (c *Committed[K, S]) Get(key K) (state S, ok bool) {
	state, ok, err := c.Lookup(context.Background(), key)
	if err != nil {
		c.log.Error("the state cannot be read", "error", err)
	}
	return state, ok
}

// pageTimeout is how long a dashboard waits for state that must be downloaded.
const pageTimeout = 10 * time.Second

// Sample implements [Published]. Its records are pairs, in no particular order.
func (c *Committed[K, S]) Sample(limit int) Sample {
	ctx, cancel := context.WithTimeout(context.Background(), pageTimeout)
	defer cancel()
	pairs, commit, err := c.state.Sample(ctx, limit)
	if err != nil {
		c.log.Error("the state cannot be read", "error", err)
	}
	sample := Sample{Batch: commit.Batch, Time: commit.Time, Total: commit.Keys}
	for _, pair := range pairs {
		sample.Records = append(sample.Records, Pair[K, S](pair))
	}
	return sample
}

// Find implements [Published].
func (c *Committed[K, S]) Find(decode func(key any) error) (any, error) {
	var key K
	if err := decode(&key); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), pageTimeout)
	defer cancel()
	state, ok, err := c.Lookup(ctx, key)
	if !ok {
		return nil, err
	}
	return Pair[K, S]{key, state}, nil
}
