package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/connector/kafkawire"
)

// A scope is what a reset asks for, by topic.
type scope map[string]selection

// A selection is some partitions of a topic, with the offsets that a file gives
// them. Nil is all of them.
type selection map[partition]int64

func (s scope) topics() []string { return slices.Sorted(maps.Keys(s)) }

func (s scope) has(p partition) bool {
	some, named := s[p.Topic]
	_, listed := some[p]
	return named && (some == nil || listed)
}

func (s scope) add(p partition, offset int64) {
	if _, named := s[p.Topic]; !named {
		s[p.Topic] = selection{}
	}
	if some := s[p.Topic]; some != nil {
		some[p] = offset
	}
}

func (r *reset) scope(ctx context.Context, m *checkpoint.Manifest) (scope, error) {
	named, err := r.namedScope(m)
	switch {
	case err != nil:
		return nil, err
	case r.given("from-file"):
		return r.fileScope(ctx, named)
	case len(named) == 0:
		return nil, errors.New("say what to reset, with --topic or --all-topics")
	}
	return named, nil
}

func (r *reset) namedScope(m *checkpoint.Manifest) (scope, error) {
	if !r.allTopics || r.given("from-file") {
		return parseTopics(r.topics)
	}
	sources, err := sourcesOf(m, r.source)
	topics := topicsOf(m, sources...)
	if err == nil && len(topics) == 0 {
		err = errors.New("--all-topics finds no Kafka offsets in the checkpoint; name a topic with --topic")
	}
	if err != nil {
		return nil, err
	}
	return parseTopics(topics)
}

func parseTopics(values []string) (scope, error) {
	named, mistakes := scope{}, kafkawire.Mistakes{}
	for _, value := range values {
		topic, indexes, some := strings.Cut(value, ":")
		if mistakes.RequireTopic(topic); !some {
			named[topic] = nil
			continue
		}
		for index := range strings.SplitSeq(indexes, ",") {
			p, err := kafkawire.ParsePartition(topic + "/" + strings.TrimSpace(index))
			mistakes.Require(err == nil, "%q in %q is not a partition's number", index, value)
			named.add(p, 0)
		}
	}
	if err := mistakes.Err(); err != nil {
		return nil, fmt.Errorf("--topic: %w; write it as in orders or orders:0,1, once for each topic", err)
	}
	return named, nil
}
