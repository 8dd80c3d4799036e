package keyed

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/internal/operator/stored"
)

// Published is a state as of its last commit, for other goroutines to read. While the state is
// complete it is a copy in memory. Otherwise it reads the tree.
type Published[K comparable, S any] struct {
	state *State[K, S]
	// changes are those of the batch that is being made, by stripe. They have every key if
	// there is no copy yet.
	changes [][]flow.Pair[K, cell[S]]

	mu     sync.RWMutex
	commit Commit
	copied map[K]S
	view   *lsm.View
}

// A Commit describes what a published state is as of. It is zero until the operator's first batch
// of the run.
type Commit struct {
	Batch int64
	Time  time.Time
	Keys  int
}

// Publish returns the state as of each commit.
func (s *State[K, S]) Publish() *Published[K, S] {
	if s.published == nil {
		s.published = &Published[K, S]{state: s}
		s.input.Graph.AllowEnd(s.store.Site)
	}
	return s.published
}

// noteChanges comes before each save.
func (p *Published[K, S]) noteChanges(step *engine.Step) {
	s := p.state
	if !s.store.Complete {
		return
	}
	all := p.copied == nil && p.changes == nil
	if p.changes == nil {
		p.changes = make([][]flow.Pair[K, cell[S]], len(s.stripes))
	}
	step.Parallel(len(s.stripes), func(_ *worker.Lane, i int) {
		stripe := s.stripes[i]
		ids := stripe.changed
		if all {
			ids = slices.Collect(stripe.Index.All())
		}
		for _, id := range ids {
			c := *stripe.At(id)
			if c.exists {
				c.value = s.values.Clone(c.value)
			}
			p.changes[i] = append(p.changes[i], flow.Pair[K, cell[S]]{stripe.Key(id), c})
		}
	})
}

func (p *Published[K, S]) afterBatch(step *engine.Step) {
	commit := Commit{step.ID, time.Unix(0, p.state.input.Timing.Time(step)), p.state.store.Memo.Keys}
	step.AfterCommit(func() { p.update(commit) })
}

// afterEviction is for a batch in which the operator may have had no part.
func (p *Published[K, S]) afterEviction(step *engine.Step) {
	step.AfterCommit(func() {
		if p.copied != nil {
			p.update(p.commit)
		}
	})
}

func (p *Published[K, S]) update(commit Commit) {
	p.mu.Lock()
	defer p.mu.Unlock()
	changes := p.changes
	p.commit, p.changes = commit, nil
	if p.view != nil {
		p.view.Release()
		p.view = nil
	}
	if !p.state.store.Complete {
		p.copied, p.view = nil, p.state.store.Tree.View()
		return
	}
	if p.copied == nil {
		p.copied = map[K]S{}
	}
	for _, stripe := range changes {
		for _, change := range stripe {
			if change.Value.exists {
				p.copied[change.Key] = change.Value.value
			} else {
				delete(p.copied, change.Key)
			}
		}
	}
	p.commit.Keys = len(p.copied)
}

// read calls inMemory if there is a copy, and commits wait meanwhile. Otherwise it returns the
// view to read, which the caller must release.
func (p *Published[K, S]) read(inMemory func()) (*lsm.View, Commit) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if p.view == nil {
		inMemory()
		return nil, p.commit
	}
	return p.view.Retain(), p.commit
}

// Get returns a key's value, if it has one.
func (p *Published[K, S]) Get(ctx context.Context, key K) (value S, ok bool, failure error) {
	view, _ := p.read(func() { value, ok = p.copied[key] })
	if view == nil {
		return value, ok, nil
	}
	defer view.Release()
	var encoded codec.Writer
	var lookup lsm.Lookup
	p.state.keys.Write(&encoded, key)
	lookup.Keys.Add(encoded.Bytes, 0)
	var c cell[S]
	err := view.Find(ctx, &lookup, 0, func(_ int32, row *sst.Row) { failure = p.state.shape.load(&c, new(times), row, view.Horizon()) })
	return c.value, c.exists && failure == nil, cmp.Or(err, failure)
}

var errEnough = errors.New("enough rows")

// Sample returns up to limit of the keys and their values, in no particular order.
func (p *Published[K, S]) Sample(ctx context.Context, limit int) (pairs []flow.Pair[K, S], _ Commit, _ error) {
	view, commit := p.read(func() {
		for key, value := range p.copied {
			if len(pairs) >= limit {
				break
			}
			pairs = append(pairs, flow.Pair[K, S]{key, value})
		}
	})
	if view == nil {
		return pairs, commit, nil
	}
	defer view.Release()
	err := view.Scan(ctx, sst.Everything, func(row *sst.Row) error {
		if len(pairs) >= limit {
			return errEnough
		}
		var c cell[S]
		key, err := stored.Decode(p.state.keys, row.Key)
		if err = cmp.Or(err, p.state.shape.load(&c, new(times), row, view.Horizon())); err == nil && c.exists {
			pairs = append(pairs, flow.Pair[K, S]{key, c.value})
		}
		return err
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return pairs, commit, err
}
