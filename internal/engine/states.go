package engine

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/memory"
	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/internal/lsm/sst"
)

// states gives the operators their trees, and keeps what they hold in memory within the limit.
type states struct {
	all     []*State
	sizes   map[string]Size // by name
	account *memory.Account
	local   checkpoint.Local
}

// A Size is how much an operator stores.
type Size struct{ Keys, Bytes int }

func newStates(all []*State, config Config) *states {
	account := memory.Open(config.Name, config.StateLimit)
	fileBytes := min(max(account.Limit()/16, 1<<10), lsm.MaxFileBytes)
	s := &states{all: all, sizes: map[string]Size{}, account: account, local: checkpoint.Local{
		Cache:   segment.Cache{Folder: config.StateDir, SmallBytes: fileBytes / 16, SpareBytes: min(memory.Total()/64, 32<<20)},
		Indexes: sst.NewBudget(0), FileBytes: fileBytes, Workers: config.Workers,
	}}
	s.local.Indexes.SetLimit(forIndexes(account.Allowance(0)))
	return s
}

// forIndexes returns the part of the memory that indexes and filters may take. They save more
// for each byte than the keys in the tables do.
func forIndexes(allowance int) int { return allowance - allowance/8 }

// open gives each operator its tree and its memo. It reads no rows.
func (s *states) open(ctx context.Context, stored func(name string) (*lsm.Tree, checkpoint.Memo)) error {
	for _, state := range s.all {
		state.Tree, state.Memo = stored(state.Name)
		if err := state.Open(ctx); err != nil {
			return fmt.Errorf("restoring %v: %w", state.Site, err)
		}
		state.Tree.Warm()
	}
	s.measure()
	return nil
}

func (s *states) measure() {
	for _, state := range s.all {
		s.sizes[state.Name] = Size{state.Memo.Keys, state.Tree.Size().Bytes}
	}
}

// keysInBatch returns how many keys a batch may have. The budget counts only its input, but each key
// also takes room in tables and buffers, and a cold one brings its state into memory.
func (s *states) keysInBatch() int {
	const keyCost, decodedCost = 320, 2
	cost, room := 0, memory.BatchState()
	for _, state := range s.all {
		if state.Layout.Key == nil {
			continue
		}
		cost += keyCost
		if size := s.sizes[state.Name]; !state.Complete && decodedCost*size.Bytes > room {
			cost += decodedCost * size.Bytes / max(size.Keys, 1)
		}
	}
	if cost == 0 {
		return math.MaxInt
	}
	return max(room/cost, 1)
}

// room returns how many more bytes the operators may hold, which is negative if they hold too many.
func (s *states) room() int {
	used := s.local.Indexes.Used()
	for _, state := range s.all {
		used += state.Memory() * 3 / 2 // A table grows by copying itself, and does so within a batch.
	}
	allowance := s.account.Allowance(used)
	s.local.Indexes.SetLimit(forIndexes(allowance))
	return allowance - used
}

// trim ends a batch's stages. While the operators hold too much, it has the largest drop all that
// it holds. A key that is still in use then costs one lookup, and no key needs any bookkeeping.
func (s *states) trim(step *Step) {
	if s.room() >= 0 {
		return
	}
	largestFirst := func(a, b *State) int { return b.Memory() - a.Memory() }
	for _, state := range slices.SortedStableFunc(slices.Values(s.all), largestFirst) {
		step.site = state.Owner()
		state.Evict(step)
		if step.err != nil || s.room() >= 0 {
			return
		}
	}
}
