package kafkashuffle

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/shard/shuffle"
)

// A log appends in transactions. Those of a shard have one transactional id, so
// each run's come after those of the run before, in every inbox.
type log struct {
	*Topic
	inbox kafkawire.Partition

	// These are nil at first, and after an error.
	producer          *kafkawire.Producer
	sending, fetching kafkawire.Layout
}

// transactionTimeout matters little, as a shard's next run ends its transaction.
const transactionTimeout = 5 * time.Minute

func (l *log) Append(ctx context.Context, records []shuffle.Record) (err error) {
	defer func() {
		if err = judge(err); err != nil {
			l.producer, l.sending = nil, nil
		}
	}()
	if l.producer == nil {
		if l.sending, err = l.layout(ctx); err != nil {
			return err
		}
		if l.producer, err = l.client.NewProducer(ctx, l.inbox.String(), transactionTimeout); err != nil {
			return err
		}
	}
	transaction, now := kafkawire.NewTransaction(kafkawire.LZ4, shuffle.FragmentSize), time.Now()
	for _, r := range records {
		transaction.Add(&kafkawire.Record{Topic: l.Name, Partition: r.Inbox, Key: r.Key, Value: r.Value, Time: now})
	}
	return l.producer.Commit(ctx, l.sending, transaction)
}

func (l *log) layout(ctx context.Context) (kafkawire.Layout, error) {
	layout, err := l.client.Layout(ctx, []string{l.Name})
	if err == nil && layout[l.inbox].Leader == "" {
		err = fmt.Errorf("partition %s: %w", l.inbox, kafkawire.ErrNoLeader)
	}
	return layout, err
}

func (l *log) Fetch(ctx context.Context, from checkpoint.Position) (records []shuffle.Record, next checkpoint.Position, err error) {
	defer func() {
		if err = judge(err); err != nil {
			l.fetching = nil
		}
	}()
	if next, err = l.locate(ctx, from); err != nil {
		return nil, from, err
	}
	want := kafkawire.Want{Partition: l.inbox, Route: l.fetching[l.inbox], Offset: next.Offset}
	next.Offset, err = l.client.ReadOnce(ctx, want, math.MaxInt64, func(r *kafkawire.Record) {
		records = append(records, shuffle.Record{Offset: r.Offset, Key: r.Key, Value: r.Value})
	})
	if errors.Is(err, kafkawire.ErrOffsetOutOfRange) {
		err = l.explain(ctx, want)
	}
	return records, next, err
}

// locate makes sure that a position is in the topic as it is now.
func (l *log) locate(ctx context.Context, at checkpoint.Position) (_ checkpoint.Position, err error) {
	if l.fetching == nil {
		if l.fetching, err = l.layout(ctx); err != nil {
			return at, err
		}
	}
	switch mark := "topic:" + l.fetching[l.inbox].TopicID.String(); at.Mark {
	case mark:
		return at, nil
	case "":
		b, err := l.bounds(ctx)
		return checkpoint.Position{Offset: b.Earliest, Mark: mark}, err
	}
	return at, fmt.Errorf("topic %q was created again: %w", l.Name, shuffle.ErrLost)
}

func (l *log) bounds(ctx context.Context) (kafkawire.Bounds, error) {
	all, err := l.client.Bounds(ctx, kafkawire.Layout{l.inbox: l.fetching[l.inbox]})
	return all[l.inbox], err
}

// explain tells a loss from a refusal by a leader that is changing.
func (l *log) explain(ctx context.Context, want kafkawire.Want) error {
	b, err := l.bounds(ctx)
	switch {
	case err != nil:
		return err
	case want.Offset < b.Earliest || want.Offset > b.End:
		return fmt.Errorf("partition %s runs from %d to %d, and the shard is at %d: %w", l.inbox, b.Earliest, b.End, want.Offset, shuffle.ErrLost)
	}
	return fmt.Errorf("partition %s: %w", l.inbox, kafkawire.ErrNoLeader)
}

func (l *log) Trim(ctx context.Context, before int64) error {
	layout, err := l.layout(ctx)
	if err != nil {
		return err
	}
	return l.client.DeleteRecords(ctx, l.inbox, layout[l.inbox], before)
}

func judge(err error) error {
	switch {
	case err == nil, kafkawire.Transient(err):
		return err
	case errors.Is(err, kafkawire.ErrNoTopic):
		err = fmt.Errorf("%w: %w", err, shuffle.ErrLost)
	}
	return retry.Permanent(err)
}
