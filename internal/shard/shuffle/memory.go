package shuffle

import (
	"context"
	"sync"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/shard"
)

// Memory keeps inboxes in memory, for tests. The zero value is ready to use.
type Memory struct {
	mu      sync.Mutex
	inboxes map[int][]Record
	starts  map[int]int64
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
		m.inboxes, m.starts = map[int][]Record{}, map[int]int64{}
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
	inbox, start, grown := m.inboxes[m.index], m.starts[m.index], m.grown.next()
	m.mu.Unlock()
	if from.Mark == "" {
		from = checkpoint.Position{Offset: start, Mark: "memory"}
	}
	switch end := int64(len(inbox)); {
	case from.Offset < start:
		return nil, from, retry.Permanent(ErrLost)
	case from.Offset < end:
		return inbox[from.Offset:], checkpoint.Position{Offset: end, Mark: from.Mark}, nil
	}
	select {
	case <-grown:
		return nil, from, nil
	case <-ctx.Done():
		return nil, from, context.Cause(ctx)
	}
}

// Trim frees nothing, but refuses the records from then on.
func (m memoryLog) Trim(_ context.Context, before int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.inboxes[m.index]) > 0 {
		m.starts[m.index] = max(m.starts[m.index], before)
	}
	return nil
}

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
