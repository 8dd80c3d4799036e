// Package kafkasink writes a stream to a Kafka topic, exactly once.
//
// Each batch is one transaction, which also holds the sink's ledger in a
// compacted topic. Readers must set isolation.level=read_committed, as package
// kafka does, or they will see the records of failed attempts too.
//
//	out := kafkasink.New(kafkasink.Config{
//		Brokers: []string{"localhost:9092"},
//		Topic:   "words",
//	}, kafkasink.Value)
//	defer out.Close()
//	words.Write("words", out)
package kafkasink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/stream"
)

// A Sink is a [stream.TransactionalSink] and a [stream.SplitSink]. It is safe for
// concurrent use, and calls with different ledger keys run side by side.
type Sink[T any] struct {
	config   Config
	encode   func(T) (Record, error)
	mistakes error
	client   *kafkawire.Client

	encoding sync.Mutex // Lets encode reuse its bytes.
	lanes    sync.Map   // A *lane for each ledger key.
}

var _ stream.TransactionalSink[string] = (*Sink[string])(nil)

// New returns a sink that writes what encode makes of each record. The bytes are
// copied before its next call, even among shards, and an error from it ends the
// run. The sink connects on first use.
func New[T any](config Config, encode func(T) (Record, error)) *Sink[T] {
	config = config.withDefaults()
	mistakes := config.check()
	mistakes.Require(encode != nil, "the encode function is nil; pass kafkasink.Value or your own")
	return &Sink[T]{
		config:   config,
		encode:   encode,
		mistakes: mistakes.Err(),
		client:   kafkawire.NewClient(config.cluster()),
	}
}

// Splits implements [stream.SplitSink]: each shard has transactions of its own.
func (*Sink[T]) Splits() bool { return true }

// Close drops the sink's connections. Call it when the run has ended.
func (s *Sink[T]) Close() error {
	s.client.Close()
	return nil
}

// Ledger implements [stream.TransactionalSink]. It aborts any transaction that
// an earlier run left open.
func (s *Sink[T]) Ledger(ctx context.Context, key string) (ledger []byte, err error) {
	err = s.inTurn(ctx, key, func(l *lane) error {
		// The output comes first, so that a typo there leaves no topic behind.
		if _, err := s.client.Layout(ctx, []string{s.config.Topic}); err != nil {
			return err
		}
		p := s.config.ledgerPartition(key)
		if err := s.prepare(ctx, p); err != nil {
			return err
		}
		layout, err := s.client.Layout(ctx, []string{p.Topic})
		if err != nil {
			return err
		}
		if l.hold, err = s.seize(ctx, key, layout); err == nil {
			ledger = bytes.Clone(l.hold.ledger)
		}
		return err
	})
	return ledger, err
}

// SwapLedger implements [stream.TransactionalSink].
func (s *Sink[T]) SwapLedger(ctx context.Context, swap stream.LedgerSwap) error {
	return s.Write(ctx, stream.Batch[T]{Ledger: swap})
}

// Write commits a batch's records and its ledger in one transaction.
func (s *Sink[T]) Write(ctx context.Context, batch stream.Batch[T]) error {
	return s.inTurn(ctx, batch.Ledger.Key, func(l *lane) error {
		if batch.Ledger.Key == "" {
			return errors.New("the batch has no ledger; pass the sink itself to Stream.Write, or have its wrapper embed stream.TransactionalSink")
		}
		p := s.config.ledgerPartition(batch.Ledger.Key)
		layout, err := s.client.Layout(ctx, []string{s.config.Topic, p.Topic})
		if err != nil {
			return err
		}
		load, err := s.pack(batch, layout, p)
		if err != nil {
			return err
		}
		// Being fenced does not say that the ledger has changed, so look.
		return s.client.Patiently(ctx, kafkawire.Fenced, func() error { return s.commit(ctx, l, batch.Ledger, layout, load) })
	})
}

func (s *Sink[T]) commit(ctx context.Context, l *lane, swap stream.LedgerSwap, layout kafkawire.Layout, load *kafkawire.Load) (err error) {
	h, route := l.hold, layout[s.config.ledgerPartition(swap.Key)]
	l.hold = nil
	if !h.allows(swap, route) {
		if h, err = s.seize(ctx, swap.Key, layout); err != nil {
			return err
		}
	}
	if !h.allows(swap, route) {
		return fmt.Errorf("ledger %s: %w", swap.Key, stream.ErrLedgerConflict)
	}
	if err := h.producer.Commit(ctx, layout, load); err != nil {
		if ctx.Err() != nil || !kafkawire.Transient(err) {
			s.abort(ctx, swap.Key)
		}
		return err
	}
	h.ledger, l.hold = bytes.Clone(swap.New), h
	return nil
}

// abort ends a transaction that no retry will, so that readers need not wait
// for it to time out. If that fails, they do.
func (s *Sink[T]) abort(ctx context.Context, key string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_, _ = s.client.NewProducer(ctx, transactionalID(key), s.config.TransactionTimeout)
}

// inTurn runs work alone on a ledger, and tells the job whether its error is worth
// a retry.
func (s *Sink[T]) inTurn(ctx context.Context, key string, work func(*lane) error) error {
	if s.mistakes != nil {
		return stream.Permanent(fmt.Errorf("kafkasink: %w", s.mistakes))
	}
	l := s.lane(key)
	if err := l.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.turn.Release(1)
	switch err := work(l); {
	case err == nil:
		return nil
	case kafkawire.Transient(err), errors.Is(err, stream.ErrLedgerConflict):
		return fmt.Errorf("kafkasink: %w", err)
	default:
		return stream.Permanent(fmt.Errorf("kafkasink: %w%s", err, wayOut(err)))
	}
}

func wayOut(err error) string {
	switch {
	case errors.Is(err, kafkawire.ErrNoTopic):
		return "; check its spelling, or create it"
	case errors.Is(err, kafkawire.ErrMessageTooLarge):
		return "; raise the topic's max.message.bytes or, if no single record is that large, lower Config.BatchBytes"
	}
	return ""
}
