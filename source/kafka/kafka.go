// Package kafka reads Kafka topics as a stream.
//
// It is what Spark calls a direct stream. A batch is a range of offsets in each
// partition, the offsets are stored in the job's checkpoint, and there is no
// receiver, consumer group or auto-commit. Only committed records are read.
//
//	job.Read("queries", kafka.Read(kafka.Config{
//		Brokers: []string{"localhost:9092"},
//		Topics:  []string{"queries"},
//	}, kafka.Value))
//
// A job rides out leader moves and broker restarts. It stops, and says why,
// rather than skip records or read a different topic of the same name.
package kafka

import (
	"context"
	"fmt"

	"github.com/weirstream/weir/stream"
)

// Read returns a source of the records in config's topics, each passed through
// decode: [Value], [Whole] or a function of your own. decode runs on many
// goroutines at once, and may keep whatever it is given.
//
// A partition with no position in the checkpoint is read from its earliest
// record.
func Read[T any](config Config, decode func(Record) T) stream.Replayer[T] {
	return source[T]{config.withDefaults(), decode}
}

type source[T any] struct {
	config Config
	decode func(Record) T
}

func (s source[T]) Read(ctx context.Context, feed *stream.Feed[T]) error {
	return s.use(feed, func(r *reader) error {
		return r.read(ctx, feed.Positions(), feed.Once())
	})
}

func (s source[T]) Replay(ctx context.Context, ranges []stream.Range, feed *stream.Feed[T]) error {
	return s.use(feed, func(r *reader) error { return r.replay(ctx, ranges) })
}

// use lends work a reader that emits to feed.
func (s source[T]) use(feed *stream.Feed[T], work func(*reader) error) error {
	if err := s.validate(); err != nil {
		return fmt.Errorf("kafka: %w", err)
	}
	r := newReader(s.config, feed.Logger(), func(p piece) error {
		return feed.EmitBlock(blockOf(p, s.decode))
	})
	defer r.client.Close()
	if err := work(r); err != nil {
		return fmt.Errorf("kafka: %w", err)
	}
	return nil
}

func (s source[T]) validate() error {
	if s.decode == nil {
		return errNoDecode
	}
	return s.config.validate()
}
