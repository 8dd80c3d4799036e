package shuffle

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/retry"
)

// A Mailbox sends a shard's letters, and holds those that it has received for
// batches that it has not committed. It is safe for concurrent use.
type Mailbox struct {
	seat *Seat
	// series tells these letters from those of other code or another generation.
	series string
	// greeting is the series of a letter that the run sends itself.
	greeting string

	mu      sync.Mutex
	done    int64 // the last batch whose letters are not needed
	next    checkpoint.Position
	letters map[Subject]map[int]*letter // by sender
	latest  map[int]int64               // the last batch of each sender
	greeted bool
	changed signal
}

type letter struct {
	offset int64
	pieces [][]byte
	whole  bool
}

// NewMailbox returns the mailbox of a shard that has committed a batch, and whose
// later letters start at a position.
func NewMailbox(seat *Seat, series string, batch int64, from checkpoint.Position) *Mailbox {
	return &Mailbox{
		seat: seat, series: series, greeting: checkpoint.RandomID(), done: batch, next: from,
		letters: map[Subject]map[int]*letter{}, latest: map[int]int64{},
	}
}

// Collect takes in what has arrived. One goroutine calls it, again and again.
func (m *Mailbox) Collect(ctx context.Context) error {
	records, next, err := m.seat.Log.Fetch(ctx, m.next)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range records {
		m.file(r)
	}
	m.next = next
	m.changed.raise()
	return nil
}

func (m *Mailbox) file(r Record) {
	l, ok := decodeLabel(r.Key)
	if m.greeted = m.greeted || l.series == m.greeting; !ok || l.series != m.series || l.Batch <= m.done {
		return
	}
	m.latest[l.sender] = max(m.latest[l.sender], l.Batch)
	if m.letters[l.Subject] == nil {
		m.letters[l.Subject] = map[int]*letter{}
	}
	from := m.letters[l.Subject]
	if from[l.sender] == nil {
		from[l.sender] = &letter{offset: r.Offset}
	}
	if first := from[l.sender]; !first.whole && l.piece == len(first.pieces) {
		first.pieces, first.whole = append(first.pieces, r.Value), l.piece+1 == l.pieces
	}
}

// Greet returns once the mailbox has all that earlier runs of the shard sent.
func (m *Mailbox) Greet(ctx context.Context) error {
	if err := m.seat.Log.Append(ctx, label{series: m.greeting}.cut(nil, m.seat.Index, nil)); err != nil {
		return err
	}
	return m.await(ctx, func() bool { return m.greeted })
}

// Send gives each shard its letter, unless this shard has sent one on the subject.
// The letters must include one to the shard itself.
func (m *Mailbox) Send(ctx context.Context, about Subject, letters map[int][]byte) error {
	if m.Has(about, m.seat.Index) {
		return nil
	}
	var records []Record
	for inbox, letter := range letters {
		records = label{series: m.series, Subject: about, sender: m.seat.Index}.cut(records, inbox, letter)
	}
	return m.seat.Log.Append(ctx, records)
}

// Has reports whether a shard's letter has arrived.
func (m *Mailbox) Has(about Subject, sender int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.has(about, sender)
}

func (m *Mailbox) has(about Subject, sender int) bool {
	l := m.letters[about][sender]
	return l != nil && l.whole
}

// Receive waits for a shard's letter.
func (m *Mailbox) Receive(ctx context.Context, about Subject, sender int) ([]byte, error) {
	var found *letter
	err := m.await(ctx, func() bool {
		if m.has(about, sender) {
			found = m.letters[about][sender]
		}
		return found != nil || m.latest[sender] > about.Batch
	})
	switch {
	case err != nil:
		return nil, err
	case found == nil: // a sender's letters keep their order
		return nil, retry.Permanent(fmt.Errorf("shard %d has gone on to a later batch: %w", sender, ErrLost))
	}
	return bytes.Join(found.pieces, nil), nil
}

// AwaitAny returns once any shard has written on a subject.
func (m *Mailbox) AwaitAny(ctx context.Context, about Subject) error {
	return m.await(ctx, func() bool { return m.letters[about] != nil })
}

// await calls ready with the lock held.
func (m *Mailbox) await(ctx context.Context, ready func() bool) error {
	for {
		m.mu.Lock()
		done, changed := ready(), m.changed.next()
		m.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Close drops the letters of a batch, and returns where those of later ones start.
func (m *Mailbox) Close(batch int64) checkpoint.Position {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done = batch
	maps.DeleteFunc(m.letters, func(about Subject, _ map[int]*letter) bool { return about.Batch <= batch })
	start := m.next
	for _, from := range m.letters {
		for _, l := range from {
			start.Offset = min(start.Offset, l.offset)
		}
	}
	return start
}
