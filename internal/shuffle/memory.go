package shuffle

import (
	"context"
	"sync"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/shard"
)

// Memory keeps inboxes in memory, for tests. The zero value is ready to use.
type Memory struct {
	mu      sync.Mutex
	inboxes map[int][]Record
	grown   signal
}

// Log implements [Logs].
func (m *Memory) Log(s shard.Shard) Log { return memoryLog{m, s.Index} }

type memoryLog struct {
	*Memory
	index int
}

func (m memoryLog) Append(ctx context.Context, records []Record) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.inboxes == nil {
		m.inboxes = map[int][]Record{}
	}
	for _, r := range records {
		r.Offset = int64(len(m.inboxes[r.Inbox]))
		m.inboxes[r.Inbox] = append(m.inboxes[r.Inbox], r)
	}
	m.grown.raise()
	return nil
}

func (m memoryLog) Fetch(ctx context.Context, from checkpoint.Position) ([]Record, checkpoint.Position, error) {
	m.mu.Lock()
	inbox, grown := m.inboxes[m.index], m.grown.next()
	m.mu.Unlock()
	if int64(len(inbox)) > from.Offset {
		return inbox[from.Offset:], checkpoint.Position{Offset: int64(len(inbox))}, nil
	}
	select {
	case <-grown:
		return nil, from, nil
	case <-ctx.Done():
		return nil, from, context.Cause(ctx)
	}
}

func (memoryLog) Trim(context.Context, int64) error { return nil }

// A signal wakes whoever waits for a change. Its owner's lock guards it.
type signal struct{ raised chan struct{} }

func (s *signal) next() <-chan struct{} {
	if s.raised == nil {
		s.raised = make(chan struct{})
	}
	return s.raised
}

func (s *signal) raise() {
	if s.raised != nil {
		close(s.raised)
		s.raised = nil
	}
}
