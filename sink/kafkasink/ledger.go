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

// A ledgerState is what the calls with one ledger key share.
type ledgerState struct {
	lock    *semaphore.Weighted // Guards session.
	session *session            // Nil at first, and after any error.
}

func (s *writer) stateOf(key string) *ledgerState {
	l, _ := s.ledgers.LoadOrStore(key, &ledgerState{lock: semaphore.NewWeighted(1)})
	return l.(*ledgerState)
}

// A session is the right to change one ledger. Kafka has no compare-and-swap, but
// it lets only the newest producer of a transactional id commit. So the ledger
// that a new producer reads is the ledger until that producer commits or is fenced.
type session struct {
	producer *kafkawire.Producer
	ledger   []byte
	// route is where the ledger was read. A leader that had been deposed may
	// have given an old one, so the session is good only for a write to that leader.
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

// newSession fences whoever holds a ledger, and then reads it.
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
