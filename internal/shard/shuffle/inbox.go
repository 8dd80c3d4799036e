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

// An Inbox holds the messages that a shard has received for the batches that it has
// not committed, and sends its own. It is safe for concurrent use.
type Inbox struct {
	log   Log
	shard int
	// series tells these messages from those of other code or another generation.
	series string
	// syncSeries is the series of a message that the run sends itself.
	syncSeries string

	mu       sync.Mutex
	done     int64 // the last batch whose messages are not needed
	next     checkpoint.Position
	messages map[Subject]map[int]*message // by sender
	latest   map[int]int64                // the last batch of each sender
	synced   bool
	changed  signal
}

type message struct {
	offset    int64
	fragments [][]byte
	whole     bool
}

// NewInbox returns the inbox of a shard that has committed a batch, and whose
// later messages start at a position.
func NewInbox(log Log, shard int, series string, batch int64, from checkpoint.Position) *Inbox {
	return &Inbox{
		log: log, shard: shard, series: series, syncSeries: checkpoint.RandomID(), done: batch, next: from,
		messages: map[Subject]map[int]*message{}, latest: map[int]int64{},
	}
}

// Collect takes in what has arrived. One goroutine calls it, again and again.
func (in *Inbox) Collect(ctx context.Context) error {
	records, next, err := in.log.Fetch(ctx, in.next)
	if err != nil {
		return err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range records {
		in.file(r)
	}
	in.next = next
	in.changed.raise()
	return nil
}

func (in *Inbox) file(r Record) {
	l, ok := decodeLabel(r.Key)
	in.synced = in.synced || l.series == in.syncSeries
	if !ok || l.series != in.series || l.Batch <= in.done {
		return
	}
	in.latest[l.sender] = max(in.latest[l.sender], l.Batch)
	if in.messages[l.Subject] == nil {
		in.messages[l.Subject] = map[int]*message{}
	}
	from := in.messages[l.Subject]
	if from[l.sender] == nil {
		from[l.sender] = &message{offset: r.Offset}
	}
	if first := from[l.sender]; !first.whole && l.fragment == len(first.fragments) {
		first.fragments, first.whole = append(first.fragments, r.Value), l.fragment+1 == l.fragments
	}
}

// Sync returns once the inbox has all that earlier runs of the shard sent. It finds
// that out by sending itself a message, which arrives after them.
func (in *Inbox) Sync(ctx context.Context) error {
	if err := in.log.Append(ctx, label{series: in.syncSeries}.cut(nil, in.shard, nil)); err != nil {
		return err
	}
	return in.await(ctx, func() bool { return in.synced })
}

// Send gives each shard its message, unless this shard has sent one on the subject.
// The messages must include one to the shard itself.
func (in *Inbox) Send(ctx context.Context, about Subject, messages map[int][]byte) error {
	if in.Has(about, in.shard) {
		return nil
	}
	var records []Record
	for inbox, message := range messages {
		records = label{series: in.series, Subject: about, sender: in.shard}.cut(records, inbox, message)
	}
	return in.log.Append(ctx, records)
}

// Has reports whether a shard's message has arrived.
func (in *Inbox) Has(about Subject, sender int) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.has(about, sender)
}

func (in *Inbox) has(about Subject, sender int) bool {
	l := in.messages[about][sender]
	return l != nil && l.whole
}

// Receive waits for a shard's message.
func (in *Inbox) Receive(ctx context.Context, about Subject, sender int) ([]byte, error) {
	var found *message
	err := in.await(ctx, func() bool {
		if in.has(about, sender) {
			found = in.messages[about][sender]
		}
		return found != nil || in.latest[sender] > about.Batch
	})
	switch {
	case err != nil:
		return nil, err
	case found == nil: // A sender's messages keep their order.
		return nil, retry.Permanent(fmt.Errorf("shard %d has gone on to a later batch: %w", sender, ErrLost))
	}
	return bytes.Join(found.fragments, nil), nil
}

// HasAny reports whether any shard has written on a subject. The channel is closed if
// one has, and otherwise closes when the answer may have changed.
func (in *Inbox) HasAny(about Subject) (found bool, changed <-chan struct{}) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.messages[about] == nil {
		return false, in.changed.next()
	}
	closed := make(chan struct{})
	close(closed)
	return true, closed
}

// AwaitAny returns once any shard has written on a subject.
func (in *Inbox) AwaitAny(ctx context.Context, about Subject) error {
	return in.await(ctx, func() bool { return in.messages[about] != nil })
}

// await calls ready with the lock held.
func (in *Inbox) await(ctx context.Context, ready func() bool) error {
	for {
		in.mu.Lock()
		done, changed := ready(), in.changed.next()
		in.mu.Unlock()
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

// Release drops the messages of a batch, and returns where those of later ones start.
func (in *Inbox) Release(batch int64) checkpoint.Position {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.done = batch
	maps.DeleteFunc(in.messages, func(about Subject, _ map[int]*message) bool { return about.Batch <= batch })
	start := in.next
	for _, from := range in.messages {
		for _, l := range from {
			start.Offset = min(start.Offset, l.offset)
		}
	}
	return start
}
