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
	*writer
	encode func(T) (Record, error)
}

var _ stream.TransactionalSink[string] = (*Sink[string])(nil)

// New returns a sink that writes what encode makes of each record. The bytes are
// copied before its next call, even among shards, and an error from it ends the
// run. The sink connects on first use.
func New[T any](config Config, encode func(T) (Record, error)) *Sink[T] {
	return &Sink[T]{newWriter(config, encode != nil), encode}
}

// Write commits a batch's records and its ledger in one transaction.
func (s *Sink[T]) Write(ctx context.Context, batch stream.Batch[T]) error {
	encode := func(i int) (Record, error) { return s.encode(batch.Records[i]) }
	return s.write(ctx, batch.Ledger, output{len(batch.Records), encode, batch.ID + int64(batch.Part)})
}

// A writer is the part of a Sink that does not depend on the type of the records.
type writer struct {
	config   Config
	mistakes error
	client   *kafkawire.Client
	encoding sync.Mutex // Serializes calls of the encode function, which may reuse its bytes.
	ledgers  sync.Map   // Holds a *ledgerState for each ledger key.
}

func newWriter(config Config, hasEncode bool) *writer {
	config = config.withDefaults()
	mistakes := config.check()
	mistakes.Require(hasEncode, "the encode function is nil; pass kafkasink.Value or your own")
	return &writer{config: config, mistakes: mistakes.Err(), client: kafkawire.NewClient(config.cluster())}
}

// Splits implements [stream.SplitSink]: each shard has transactions of its own.
func (*writer) Splits() bool { return true }

// Close drops the sink's connections. Call it when the run has ended.
func (s *writer) Close() error {
	s.client.Close()
	return nil
}

// Ledger implements [stream.TransactionalSink]. It aborts any transaction that
// an earlier run left open.
func (s *writer) Ledger(ctx context.Context, key string) (ledger []byte, err error) {
	err = s.withLedger(ctx, key, func(l *ledgerState) error {
		// The output topic is checked first, so that a typo in its name creates no ledger topic.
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
		if l.session, err = s.newSession(ctx, key, layout); err == nil {
			ledger = bytes.Clone(l.session.ledger)
		}
		return err
	})
	return ledger, err
}

// SwapLedger implements [stream.TransactionalSink].
func (s *writer) SwapLedger(ctx context.Context, swap stream.LedgerSwap) error {
	return s.write(ctx, swap, output{})
}

func (s *writer) write(ctx context.Context, swap stream.LedgerSwap, out output) error {
	return s.withLedger(ctx, swap.Key, func(l *ledgerState) error {
		if swap.Key == "" {
			return errors.New("the batch has no ledger; pass the sink itself to Stream.Write, or have its wrapper embed stream.TransactionalSink")
		}
		layout, err := s.client.Layout(ctx, []string{s.config.Topic, s.config.ledgerPartition(swap.Key).Topic})
		if err != nil {
			return err
		}
		txn, err := s.pack(out, swap, layout)
		if err != nil {
			return err
		}
		// A fenced producer does not prove that the ledger has changed, so commit reads it again.
		return s.client.RetryWhile(ctx, kafkawire.Fenced, func() error { return s.commit(ctx, l, swap, layout, txn) })
	})
}

func (s *writer) commit(ctx context.Context, l *ledgerState, swap stream.LedgerSwap, layout kafkawire.Layout, txn *kafkawire.Transaction) (err error) {
	route := layout[s.config.ledgerPartition(swap.Key)]
	current := l.session
	l.session = nil
	if !current.allows(swap, route) {
		if current, err = s.newSession(ctx, swap.Key, layout); err != nil {
			return err
		}
	}
	if !current.allows(swap, route) {
		return fmt.Errorf("ledger %s: %w", swap.Key, stream.ErrLedgerConflict)
	}
	if err := current.producer.Commit(ctx, layout, txn); err != nil {
		if ctx.Err() != nil || !kafkawire.Transient(err) {
			s.abort(ctx, swap.Key)
		}
		return err
	}
	current.ledger = bytes.Clone(swap.New)
	l.session = current
	return nil
}

// abort ends a transaction that will not be retried, so that readers need not wait for it to time
// out. If aborting fails, they do wait.
func (s *writer) abort(ctx context.Context, key string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_, _ = s.client.NewProducer(ctx, transactionalID(key), s.config.TransactionTimeout)
}

// withLedger runs work while it holds the lock of a ledger key. It makes the error permanent unless
// a retry could help.
func (s *writer) withLedger(ctx context.Context, key string, work func(*ledgerState) error) error {
	if s.mistakes != nil {
		return stream.Permanent(fmt.Errorf("kafkasink: %w", s.mistakes))
	}
	l := s.stateOf(key)
	if err := l.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.lock.Release(1)
	switch err := work(l); {
	case err == nil:
		return nil
	case kafkawire.Transient(err), errors.Is(err, stream.ErrLedgerConflict):
		return fmt.Errorf("kafkasink: %w", err)
	default:
		return stream.Permanent(fmt.Errorf("kafkasink: %w%s", err, advice(err)))
	}
}

func advice(err error) string {
	switch {
	case errors.Is(err, kafkawire.ErrNoTopic):
		return "; check its spelling, or create it"
	case errors.Is(err, kafkawire.ErrMessageTooLarge):
		return "; raise the topic's max.message.bytes or, if no single record is that large, lower Config.BatchBytes"
	}
	return ""
}
