package kafkawire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	kafkago "github.com/segmentio/kafka-go"
)

// The broker's answers that callers act on.
var (
	ErrOffsetOutOfRange error = kafkago.OffsetOutOfRange
	ErrNoLeader         error = kafkago.LeaderNotAvailable
)

var (
	// ErrNoTopic marks a topic that the cluster does not have.
	ErrNoTopic = errors.New("no such topic")
	// ErrNoCluster marks a request that every known broker failed.
	ErrNoCluster = errors.New("no broker answers")
)

// passing lists the answers of a cluster that is changing or restarting.
var passing = []kafkago.Error{
	kafkago.Unknown,
	kafkago.UnknownTopicOrPartition,
	kafkago.LeaderNotAvailable,
	kafkago.NotLeaderForPartition,
	kafkago.RequestTimedOut,
	kafkago.BrokerNotAvailable,
	kafkago.ReplicaNotAvailable,
	kafkago.NetworkException,
	kafkago.KafkaStorageError,
	kafkago.ListenerNotFound,
	kafkago.FencedLeaderEpoch,
	kafkago.UnknownLeaderEpoch,
	kafkago.OffsetNotAvailable,
	kafkago.UnknownTopicID,
	kafkago.InconsistentTopicID,
}

// Transient reports whether err may pass with time and a fresh [Layout].
func Transient(err error) bool {
	if code, ok := errors.AsType[kafkago.Error](err); ok {
		return slices.Contains(passing, code)
	}
	return errors.Is(err, errUnreachable)
}

func errorFor(code int16) error {
	if code == 0 {
		return nil
	}
	return kafkago.Error(code)
}

// errorIn is errorFor with the place named.
func errorIn(p Partition, code int16) error {
	if code == 0 {
		return nil
	}
	return fmt.Errorf("partition %s: %w", p, errorFor(code))
}

var errUnreachable = errors.New("unreachable")

// unreachable marks a failed round trip as transient, in plainer words where
// the cause has none.
func unreachable(cause error) error {
	switch {
	case errors.Is(cause, context.DeadlineExceeded), errors.Is(cause, os.ErrDeadlineExceeded):
		return fmt.Errorf("%w: no answer in time", errUnreachable)
	case errors.Is(cause, io.EOF), errors.Is(cause, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w: it closed the connection", errUnreachable)
	}
	return fmt.Errorf("%w: %w", errUnreachable, cause)
}
