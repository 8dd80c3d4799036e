package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/admin/offsetcsv"
	"github.com/weirstream/weir/internal/connector/kafkawire"
)

// A scope is the partitions that a reset applies to, by topic.
type scope map[string]selection

// A selection is some partitions of a topic, with their offsets if they came from a file. A nil
// selection stands for all of the topic's partitions.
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
	named := scope{}
	var mistakes kafkawire.Mistakes
	for _, value := range values {
		topic, indexes, some := strings.Cut(value, ":")
		mistakes.RequireTopic(topic)
		if !some {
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

// fileScope returns the partitions in the file. If named is not empty, it returns only those that
// named has, and the file must have them all.
func (r *reset) fileScope(ctx context.Context, named scope) (scope, error) {
	offsets, err := r.readFile(ctx)
	if err != nil {
		return nil, err
	}
	found := scope{}
	for p, offset := range offsets {
		if len(named) == 0 || named.has(p) {
			found.add(p, offset)
		}
	}
	for _, topic := range named.topics() {
		missing := func(p partition) bool { return !found.has(p) }
		if found[topic] == nil || slices.ContainsFunc(inOrder(named[topic]), missing) {
			return nil, fmt.Errorf("%s lacks offsets that --topic asks for in %q; add them, or leave --topic out", r.file, topic)
		}
	}
	return found, nil
}

func (r *reset) readFile(ctx context.Context) (map[partition]int64, error) {
	name, input := "standard input", r.stdin
	if r.file != "-" {
		file, err := os.Open(r.file)
		if err != nil {
			return nil, fmt.Errorf("--from-file: %w", err)
		}
		defer file.Close()
		name, input = r.file, file
	}
	offsets, err := offsetcsv.Read(interruptible(ctx, input))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return offsets, nil
}

// interruptible returns a reader that fails once ctx ends, even while a read from r is blocked.
func interruptible(ctx context.Context, r io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(writer, r)
		writer.CloseWithError(err)
	}()
	return reader
}
