package kafkawire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/weirstream/weir/internal/retry"
)

// These are the broker's error codes that callers act on.
var (
	ErrOffsetOutOfRange error = kafkago.OffsetOutOfRange
	ErrNoLeader         error = kafkago.LeaderNotAvailable
	ErrMessageTooLarge  error = kafkago.MessageSizeTooLarge
)

var (
	// ErrNoTopic means that the cluster does not have a topic.
	ErrNoTopic = errors.New("no such topic")
	// ErrNoCluster means that a request failed on every known broker.
	ErrNoCluster = errors.New("no broker answers")
	// ErrLogin means that a broker refused a SASL login.
	ErrLogin = errors.New("it refused the login")
)

// transientCodes lists the errors of a cluster that is changing or restarting.
var transientCodes = []kafkago.Error{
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
	kafkago.NotEnoughReplicas,
	kafkago.NotEnoughReplicasAfterAppend,
	kafkago.NotController,
	kafkago.ThrottlingQuotaExceeded,
}

// busyCodes lists the errors of a coordinator that has not acted on a request, but will soon be
// able to.
var busyCodes = []kafkago.Error{
	kafkago.GroupLoadInProgress,
	kafkago.GroupCoordinatorNotAvailable,
	kafkago.NotCoordinatorForGroup,
	kafkago.ConcurrentTransactions,
	kafkago.UnstableOffsetCommit,
}

// fencedCodes lists the ways in which brokers refuse a producer that has been
// replaced, has timed out or has been forgotten.
var fencedCodes = []kafkago.Error{
	kafkago.ProducerFenced,
	kafkago.InvalidProducerEpoch,
	kafkago.InvalidTransactionState,
	kafkago.InvalidProducerIDMapping,
	kafkago.UnknownProducerId,
	kafkago.OutOfOrderSequenceNumber,
}

func among(err error, codes []kafkago.Error) bool {
	code, ok := errors.AsType[kafkago.Error](err)
	return ok && slices.Contains(codes, code)
}

// Transient reports whether a later attempt may succeed, given a fresh [Layout] and, if the call
// used one, a fresh [Producer].
func Transient(err error) bool {
	return errors.Is(err, errUnreachable) || errors.Is(err, errUnstable) || among(err, transientCodes) || among(err, busyCodes) || Fenced(err)
}

// Fenced reports whether err refused a [Producer] that is no longer current. Its
// transaction has not committed.
func Fenced(err error) bool { return among(err, fencedCodes) }

// RetryWhile repeats attempt while it fails with an error that retriable accepts, for up to the
// cluster's Timeout, and returns its last result. The delays start short, because it is meant
// for conditions that pass within milliseconds.
func (c *Client) RetryWhile(ctx context.Context, retriable func(error) bool, attempt func() error) error {
	deadline := time.Now().Add(c.cluster.Timeout)
	backoff := retry.Backoff{First: 4 * time.Millisecond, Longest: 400 * time.Millisecond}
	for {
		err := attempt()
		if err == nil || !retriable(err) || time.Now().After(deadline) || backoff.Wait(ctx) != nil {
			return err
		}
	}
}

func errorFor(code int16) error {
	if code == 0 {
		return nil
	}
	return kafkago.Error(code)
}

// errorIn is like errorFor, but its error names the partition.
func errorIn(p Partition, code int16) error {
	if code == 0 {
		return nil
	}
	return fmt.Errorf("partition %s: %w", p, errorFor(code))
}

var errUnreachable = errors.New("unreachable")

// explain says why a round trip failed, in plainer words if the cause is obscure. The result is
// transient unless the TLS or SASL settings are at fault. Once a broker has answered the client, a
// TLS alert counts only as a broken connection.
func explain(cause error, answered bool) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](cause)
	_, notTLS := errors.AsType[tls.RecordHeaderError](cause)
	op, _ := errors.AsType[*net.OpError](cause)
	switch {
	case untrusted:
		return fmt.Errorf("%w; check RootCAs and ServerName in Config.TLS", cause)
	case notTLS:
		return errors.New("it does not speak TLS; leave Config.TLS out, or use another port")
	case op != nil && op.Op == "remote error" && !answered:
		return fmt.Errorf("it refused the TLS handshake: %w; check Certificates in Config.TLS", cause)
	case errors.Is(cause, io.EOF), errors.Is(cause, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w: it closed the connection", errUnreachable)
	case errors.Is(cause, kafkago.SASLAuthenticationFailed):
		return fmt.Errorf("%w: check the user name and password in Config.SASL", ErrLogin)
	case errors.Is(cause, kafkago.UnsupportedSASLMechanism):
		return fmt.Errorf("%w: it does not offer the mechanism in Config.SASL", ErrLogin)
	case errors.Is(cause, kafkago.IllegalSASLState):
		return fmt.Errorf("%w: it does not use SASL; leave Config.SASL out, or use another port", ErrLogin)
	case errors.Is(cause, context.DeadlineExceeded), errors.Is(cause, os.ErrDeadlineExceeded):
		return fmt.Errorf("%w: no answer in time", errUnreachable)
	}
	return fmt.Errorf("%w: %w", errUnreachable, cause)
}

// withDetail adds the broker's own words to err, if it gave any.
func withDetail(err error, detail *string) error {
	if err == nil || detail == nil || *detail == "" {
		return err
	}
	return fmt.Errorf("%w (%s)", err, *detail)
}
