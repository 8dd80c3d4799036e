package lockstep

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/shard/shuffle"
)

// A slot tells apart the messages about one batch. Those from zero up are the
// graph's exchanges.
const (
	leavingSlot  = -3 // The sender has stopped without proposing the batch.
	windowsSlot  = -2
	proposalSlot = -1
)

// next returns the subject of some messages about the next batch.
func (p *peers) next(slot int) shuffle.Subject {
	return shuffle.Subject{Batch: p.run.LastBatch() + 1, Slot: slot}
}

// gather sends a value about the next batch to every shard, and returns that of
// each. Only this shard and the leader get it in full, and the others get short.
func (p *peers) gather[T any](ctx context.Context, slot int, c *codec.Codec[T], full, short T) ([]T, error) {
	var fullMessage, shortMessage codec.Writer
	c.Write(&fullMessage, full)
	c.Write(&shortMessage, short)
	messages := p.toAll(shortMessage.Bytes)
	messages[0], messages[p.shard.Index] = fullMessage.Bytes, fullMessage.Bytes
	received, err := p.Exchange(ctx, p.run.LastBatch()+1, slot, messages, true)
	values := make([]T, len(received))
	for i, message := range received {
		reader := codec.Reader{Bytes: message}
		values[i] = c.Read(&reader)
		err = cmp.Or(err, reader.Err)
	}
	return values, err
}

func (p *peers) toAll(message []byte) map[int][]byte {
	messages := make(map[int][]byte, p.shard.Count)
	for i := range p.shard.Count {
		messages[i] = message
	}
	return messages
}

func (p *peers) Exchange(ctx context.Context, batch int64, slot int, messages map[int][]byte, receive bool) ([][]byte, error) {
	about := shuffle.Subject{Batch: batch, Slot: slot}
	waiting, cancel := p.run.AfterStop(ctx, p.patienceFor(about))
	defer cancel()
	defer func(start time.Time) { p.traffic.Time += time.Since(start) }(time.Now())
	for _, message := range messages {
		p.traffic.Bytes += len(message)
	}
	if err := p.send(ctx, waiting, func() error { return p.inbox.Send(waiting, about, messages) }); err != nil || !receive {
		return nil, err
	}
	return p.receiveAll(waiting, about)
}

func (p *peers) receiveAll(ctx context.Context, about shuffle.Subject) (received [][]byte, _ error) {
	for sender := range p.shard.Count {
		wait := p.run.Observer.Waiting(fmt.Sprintf("shard %d", sender))
		message, err := p.inbox.Receive(ctx, about, sender)
		wait.End()
		if err != nil {
			return nil, err
		}
		received = append(received, message)
	}
	return received, nil
}

// send repeats attempt until waiting ends. A new try fences off every other run of
// the shard, so it first makes sure that this one is still the owner.
func (p *peers) send(ctx, waiting context.Context, attempt func() error) error {
	tried := false
	return p.run.Retry(waiting, p.run.Log, "the shuffle", "sending to the other shards", func() error {
		if tried {
			if err := p.checkpoint.Confirm(ctx); err != nil {
				return retry.Permanent(err)
			}
		}
		tried = true
		return attempt()
	})
}

// collect fills the inbox until ctx ends or that fails for good.
func (p *peers) collect(ctx context.Context) error {
	for {
		if err := retry.Do(ctx, p.run.Log, "reading from the other shards", func() error { return p.inbox.Collect(ctx) }); err != nil {
			return err
		}
	}
}

func (p *peers) TakeTraffic() engine.Traffic {
	traffic := p.traffic
	p.traffic = engine.Traffic{}
	return traffic
}
