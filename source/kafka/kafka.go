// Package kafka reads Kafka topics as a stream.
//
// It is what Spark calls a direct stream. A batch is a range of offsets in each
// partition, the offsets are stored in the job's checkpoint, and there is no
// receiver, rebalance or auto-commit. Only committed records are read.
//
//	job.Read("queries", kafka.Read(kafka.Config{
//		Brokers: []string{"localhost:9092"},
//		Topics:  []string{"queries"},
//	}, kafka.Value))
//
// A job keeps running through leader changes and broker restarts. It stops, and says why, rather
// than skip records or read a different log of the same name.
package kafka

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/stream"
)

// Read returns a source of the records that config names, each passed through
// decode: [Value], [Whole] or a function of your own. decode runs on many
// goroutines at once, and may keep whatever it is given.
func Read[T any](config Config, decode func(Record) T) stream.Replayer[T] {
	return source[T]{newConsumer(config, decode != nil), func(_ context.Context, r *kafkawire.Record) (T, error) { return decode(Record(*r)), nil }}
}

// TryRead is [Read] for a decode function that can fail, such as [JSON]. An error
// means that the record is bad, unless it is [stream.Permanent], which stops the job.
//
// A bad record is a dead letter in a job that uses [stream.Job.TryRead]. Otherwise it
// is counted, logged and dropped, but many in a row stop the job with
// [stream.ErrUndecodable].
func TryRead[T any](config Config, decode func(Record) (T, error)) stream.Replayer[T] {
	return source[T]{newConsumer(config, decode != nil), func(_ context.Context, r *kafkawire.Record) (T, error) {
		value, err := decode(Record(*r))
		return value, stream.Bad(err)
	}}
}

// Decode is [TryRead] for a decode function that needs a service, such as a schema
// registry. Its error decides what happens:
//
//   - [stream.Bad] says that the record is bad.
//   - [stream.Permanent] stops the job.
//   - Any other has the record tried again, with backoff, while the batch waits.
//
// The context ends with the run, so decode should set its own deadlines.
func Decode[T any](config Config, decode func(context.Context, Record) (T, error)) stream.Replayer[T] {
	return source[T]{newConsumer(config, decode != nil), func(ctx context.Context, r *kafkawire.Record) (T, error) { return decode(ctx, Record(*r)) }}
}

// A source holds only what depends on the type of the records, which is compiled once for each.
type source[T any] struct {
	*consumer
	decode decoder[T]
}

func (s source[T]) Read(ctx context.Context, feed *stream.Feed[T]) error {
	feed.OnCommit(s.consumer)
	return s.read(ctx, feed, s.emitTo(feed))
}

func (s source[T]) Replay(ctx context.Context, ranges []stream.Range, feed *stream.Feed[T]) error {
	return s.replay(ctx, ranges, feed, s.emitTo(feed))
}

func (s source[T]) emitTo(feed *stream.Feed[T]) func(fetchResult) error {
	return func(p fetchResult) error { return feed.EmitBlock(blockOf(p, s.decode, feed)) }
}

// A consumer is the part of a source that does not depend on the type of the records.
type consumer struct {
	config       Config
	mistakes     error
	subscription subscription
	client       *kafkawire.Client
	users        atomic.Int32 // Counts the calls that use client. The last one closes its connections.
}

func newConsumer(config Config, hasDecode bool) *consumer {
	config = config.withDefaults()
	mistakes := config.check()
	mistakes.Require(hasDecode, "the decode function is nil; pass kafka.Value, kafka.Whole or your own")
	s := &consumer{config: config, mistakes: mistakes.Err(), client: kafkawire.NewClient(config.cluster())}
	if s.mistakes == nil {
		s.subscription = config.subscription()
	}
	return s
}

func (s *consumer) read(ctx context.Context, job job, emit func(fetchResult) error) error {
	return s.use(func() error { return s.newReader(job, emit).read(ctx) })
}

func (s *consumer) replay(ctx context.Context, ranges []stream.Range, job job, emit func(fetchResult) error) error {
	return s.use(func() error { return s.newReader(job, emit).replay(ctx, ranges) })
}

// Splits implements [stream.SplitSource].
func (*consumer) Splits() bool { return true }

// Acknowledge mirrors the job's offsets to its group.
func (s *consumer) Acknowledge(ctx context.Context, committed map[string]stream.Position) error {
	if s.config.Group == "" {
		return nil
	}
	return s.use(func() error { return s.client.Commit(ctx, s.config.Group, s.subscription.points(parseAll(committed))) })
}

func (s *consumer) newReader(job job, emit func(fetchResult) error) *reader {
	return &reader{
		config: s.config, subscription: s.subscription, client: s.client, job: job, emit: emit,
		fetchFailed: make(chan struct{}, 1), cursors: map[kafkawire.Partition]*cursor{},
	}
}

// use runs work if the config has no mistakes, and keeps the client's connections open meanwhile.
func (s *consumer) use(work func() error) error {
	s.users.Add(1)
	defer func() {
		if s.users.Add(-1) == 0 {
			s.client.Close()
		}
	}()
	err := s.mistakes
	if err == nil {
		err = work()
	}
	if err != nil {
		return fmt.Errorf("kafka: %w", err)
	}
	return nil
}
