package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/shard/shuffle"
)

// The slots of the polls before a batch, and of a shard's notice that it has
// stopped without voting. Those from zero up are the batch's crossings'.
const (
	noticeSlot = -3
	agendaSlot = -2
	ballotSlot = -1
)

// Both types are plain data, which always has a codec.
var (
	agendaCodec, _ = codec.For[agenda]()
	ballotCodec, _ = codec.For[ballot]()
)

// traffic is what a shard has spent on the shuffle since its last report.
type traffic struct {
	time  time.Duration
	bytes int
}

func (r *run) nextSubject(slot int) shuffle.Subject {
	return shuffle.Subject{Batch: r.schedule.last.ID + 1, Slot: slot}
}

// poll returns every shard's word on the next batch. Only the shard itself and
// the leader get its full word.
func (r *run) poll[W any](ctx context.Context, slot int, c *codec.Codec[W], full, short W) ([]W, error) {
	if r.Shard.Alone() {
		return []W{full}, nil
	}
	var fully, shortly codec.Writer
	c.Write(&fully, full)
	c.Write(&shortly, short)
	letters := r.toAll(shortly.Bytes)
	letters[0], letters[r.Shard.Index] = fully.Bytes, fully.Bytes
	received, err := r.trade(ctx, r.nextSubject(slot), letters, true)
	words := make([]W, len(received))
	for i, letter := range received {
		reader := codec.Reader{Bytes: letter}
		words[i] = c.Read(&reader)
		err = cmp.Or(err, reader.Err)
	}
	return words, err
}

func (r *run) toAll(letter []byte) map[int][]byte {
	letters := make(map[int][]byte, r.Shard.Count)
	for i := range r.Shard.Count {
		letters[i] = letter
	}
	return letters
}

// trade sends letters and, if the shard is to receive, returns that of each shard.
func (r *run) trade(ctx context.Context, about shuffle.Subject, letters map[int][]byte, receive bool) (received [][]byte, err error) {
	waiting, cancel := r.untilStopped(ctx, r.patienceFor(about))
	defer cancel()
	defer func(start time.Time) { r.traffic.time += time.Since(start) }(time.Now())
	for _, letter := range letters {
		r.traffic.bytes += len(letter)
	}
	err = r.post(ctx, waiting, func() error { return r.mail.Send(waiting, about, letters) })
	for sender := 0; receive && err == nil && sender < r.Shard.Count; sender++ {
		err = r.Board.watch(fmt.Sprintf("shard %d", sender), func() error {
			letter, err := r.mail.Receive(waiting, about, sender)
			received = append(received, letter)
			return err
		}, func(attempt func() error) error { return attempt() })
	}
	return received, err
}

// post repeats send until waiting ends. A new try fences off every other run of
// the shard, so it first makes sure that this one is the owner.
func (r *run) post(ctx, waiting context.Context, send func() error) error {
	tried := false
	return r.withShuffle(waiting, "sending to the other shards", func() error {
		if tried {
			if err := r.checkpoint.Confirm(ctx); err != nil {
				return retry.Permanent(err)
			}
		}
		tried = true
		return send()
	})
}

func (r *run) withShuffle(ctx context.Context, what string, attempt func() error) error {
	return r.Board.watch("the shuffle", attempt, func(attempt func() error) error { return retry.Do(ctx, r.Log, what, attempt) })
}

// collect fills the mailbox until ctx ends or that fails for good.
func (r *run) collect(ctx context.Context) error {
	for {
		if err := retry.Do(ctx, r.Log, "reading from the other shards", func() error { return r.mail.Collect(ctx) }); err != nil {
			return err
		}
	}
}
