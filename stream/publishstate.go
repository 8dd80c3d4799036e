package stream

import (
	"sync"
	"time"

	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/engine"
)

// Committed is a copy of an operator's state as of the last commit. It is empty
// until the operator's first batch of the run. Its values must not be changed.
type Committed[K comparable, S any] struct {
	mu     sync.RWMutex
	states map[K]S
	batch  int64
	time   time.Time
}

// PublishState keeps a copy of the state, for Go code and for package monitor,
// which shows it to whoever can reach its page. That doubles its memory, or more.
func (s Stateful[K, S]) PublishState(name string) *Committed[K, S] { return s.state.publish(name) }

// PublishState is [Stateful.PublishState].
func (m Mapped[K, S, U]) PublishState(name string) *Committed[K, S] { return m.mapper.publish(name) }

func (s *keyedState[K, S]) publish(name string) *Committed[K, S] {
	if s.committed == nil {
		s.committed = &Committed[K, S]{states: map[K]S{}}
	}
	s.job.ends[s.site] = true
	s.job.publish(newSite("PublishState"), name, s.committed)
	return s.committed
}

// mirror copies what a batch has changed, for the published state to take once
// that is committed.
func (s *keyedState[K, S]) mirror(step *engine.Step) {
	c := s.committed
	changes := make([][]Pair[K, entry.State[S]], len(s.stripes))
	step.Parallel(len(s.stripes), func(_ *engine.Lane, i int) {
		stripe := s.stripes[i]
		for id := range changedOrAll(stripe.Table, stripe.changed, c.batch == 0) {
			state := entry.State[S]{Exists: stripe.At(id).exists}
			if state.Exists {
				state.Value = s.codec.Values.Clone(stripe.At(id).value)
			}
			changes[i] = append(changes[i], Pair[K, entry.State[S]]{stripe.Key(id), state})
		}
	})
	step.AfterCommit(func() { c.apply(step.Stamp.ID, time.Unix(0, s.cadence.time(step)), changes) })
}

func (c *Committed[K, S]) apply(batch int64, at time.Time, changes [][]Pair[K, entry.State[S]]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.batch, c.time = batch, at
	for _, stripe := range changes {
		for _, change := range stripe {
			if change.Value.Exists {
				c.states[change.Key] = change.Value.Value
			} else {
				delete(c.states, change.Key)
			}
		}
	}
}

// Get returns a key's state, if it has one.
func (c *Committed[K, S]) Get(key K) (state S, ok bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	state, ok = c.states[key]
	return state, ok
}

// Sample implements [Published]. Its records are pairs, in no particular order.
// The next commit waits while they are copied.
func (c *Committed[K, S]) Sample(limit int) Sample {
	c.mu.RLock()
	defer c.mu.RUnlock()
	sample := Sample{Batch: c.batch, Time: c.time, Total: len(c.states)}
	for key, state := range c.states {
		if len(sample.Records) >= limit {
			break
		}
		sample.Records = append(sample.Records, Pair[K, S]{key, state})
	}
	return sample
}

// Find implements [Published].
func (c *Committed[K, S]) Find(decode func(key any) error) (any, error) {
	var key K
	if err := decode(&key); err != nil {
		return nil, err
	}
	if state, ok := c.Get(key); ok {
		return Pair[K, S]{key, state}, nil
	}
	return nil, nil
}
