package kafkasink

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/stream"
)

// A ledgerState is shared by the calls that have the same ledger key.
type ledgerState struct {
	lock    *semaphore.Weighted // Guards session.
	session *session            // It is nil at first, and after any error.
}

func (s *writer) stateOf(key string) *ledgerState {
	l, _ := s.ledgers.LoadOrStore(key, &ledgerState{lock: semaphore.NewWeighted(1)})
	return l.(*ledgerState)
}

// A session is a producer, with the ledger that was read after it was created. Kafka has no
// compare-and-swap, but only the newest producer of a transactional id can commit. So that ledger
// stays current until the producer commits or is fenced.
type session struct {
	producer *kafkawire.Producer
	ledger   []byte
	// route is where the ledger was read. A broker that was no longer the leader may have given an
	// old ledger, so the session is valid only for a write to that same leader.
	route kafkawire.Route
}

func (current *session) allows(swap stream.LedgerSwap, route kafkawire.Route) bool {
	return current != nil && current.route == route &&
		bytes.Equal(current.ledger, swap.Old) && (current.ledger == nil) == (swap.Old == nil)
}

func transactionalID(key string) string { return "weir/" + key }

// ledgerPartition returns where a ledger is kept.
func (c Config) ledgerPartition(key string) kafkawire.Partition {
	return kafkawire.Partition{Topic: cmp.Or(c.LedgerTopic, kafkawire.TopicFor(kafkawire.LedgerPrefix, key))}
}

// newSession fences every earlier producer of a ledger, and then reads the ledger.
func (s *writer) newSession(ctx context.Context, key string, layout kafkawire.Layout) (*session, error) {
	producer, err := s.client.NewProducer(ctx, transactionalID(key), s.config.TransactionTimeout)
	if err != nil {
		return nil, err
	}
	p := s.config.ledgerPartition(key)
	ledger, err := s.client.Last(ctx, p, layout[p], key)
	if err != nil {
		return nil, fmt.Errorf("reading the ledger: %w", err)
	}
	return &session{producer, ledger, layout[p]}, nil
}

var ledgerSettings = map[string]string{
	"cleanup.policy":                 "compact",
	"segment.bytes":                  "16777216", // Only closed segments are compacted.
	"unclean.leader.election.enable": "false",
}

// prepare creates a ledger's topic, or checks that it never expires a ledger.
func (s *writer) prepare(ctx context.Context, p kafkawire.Partition) error {
	policy, err := s.client.Setting(ctx, p.Topic, "cleanup.policy")
	switch {
	case errors.Is(err, kafkawire.ErrNoTopic):
		if err := s.client.CreateTopic(ctx, p.Topic, 1, ledgerSettings); err != nil {
			return fmt.Errorf("creating the ledger's topic %q: %w; you can create it yourself, with one partition and cleanup.policy=compact", p.Topic, err)
		}
		return nil
	case err == nil && strings.TrimSpace(policy) != "compact":
		return fmt.Errorf("the ledger's topic %q has cleanup.policy=%s, so the ledger could expire; set it to compact", p.Topic, policy)
	}
	return err
}
