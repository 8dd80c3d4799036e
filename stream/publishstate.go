package stream

import (
	"sync"
	"time"

	"github.com/weirstream/weir/internal/operator/statelog"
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
func (o stateOptions[K, S, Self]) PublishState(name string) *Committed[K, S] {
	c := &Committed[K, S]{states: map[K]S{}}
	publish(o.state.Graph(), "PublishState", name, c)
	o.state.OnCommit(c.apply)
	return c
}

func (c *Committed[K, S]) apply(batch int64, at time.Time, changes [][]statelog.Entry[K, S]) {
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
