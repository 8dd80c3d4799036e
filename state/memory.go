package state

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
)

// Memory returns the store that means "lose it on exit". A job given it, or any
// wrapper around it, writes no checkpoint, starts afresh at each run, and flushes
// its open windows when the run ends.
func Memory() Store { return newMemory(true) }

// Fake returns a store for tests. It keeps everything in memory, but a job takes
// it for a durable one, so a checkpoint in it outlives a run.
func Fake() Store { return newMemory(false) }

// Durable reports whether a job keeps a checkpoint in s. It calls [Unwrap].
func Durable(s Store) bool {
	m, inMemory := Unwrap(context.Background(), s, "weir").(*memory)
	return s != nil && (!inMemory || !m.volatile)
}

func newMemory(volatile bool) *memory {
	return &memory{volatile: volatile, heads: map[string][]byte{}, blobs: map[string]map[string][]byte{}}
}

type memory struct {
	volatile bool

	mu    sync.Mutex
	heads map[string][]byte
	blobs map[string]map[string][]byte
}

func (m *memory) Put(_ context.Context, job, name string, data []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.blobs[job] == nil {
		m.blobs[job] = map[string][]byte{}
	}
	m.blobs[job][name] = bytes.Clone(data)
	return nil
}

func (m *memory) Get(_ context.Context, job, name string) ([]byte, error) {
	if name == SelfBlob {
		return nil, Self(m)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return lookup(m.blobs[job], name)
}

func (m *memory) List(_ context.Context, job string) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.blobs[job])), nil
}

func (m *memory) Head(_ context.Context, job string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return lookup(m.heads, job)
}

func (m *memory) Swap(_ context.Context, job string, swap Swap) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !bytes.Equal(m.heads[job], swap.Old) {
		return ErrConflict
	}
	for _, name := range swap.Needs {
		if _, ok := m.blobs[job][name]; !ok {
			return ErrNotFound
		}
	}
	m.heads[job] = bytes.Clone(swap.New)
	for _, name := range swap.Frees {
		delete(m.blobs[job], name)
	}
	return nil
}

func (m *memory) Jobs(context.Context) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.heads)), nil
}

func lookup(values map[string][]byte, key string) ([]byte, error) {
	value, ok := values[key]
	if !ok {
		return nil, ErrNotFound
	}
	return bytes.Clone(value), nil
}
