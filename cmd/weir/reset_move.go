package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/admin"
)

// moveTopic sets the new positions in a topic, for the source that reads it.
func (r *reset) moveTopic(e *admin.Edit, s *survey, topic string, some selection, target target) error {
	chosen, err := s.choose(topic, some)
	if err != nil {
		return err
	}
	source, err := r.sourceFor(&e.Before, topic)
	if err != nil {
		return err
	}
	current := positionsOf(&e.Before, source)
	moved := map[string]checkpoint.Position{}
	for _, p := range chosen {
		offset, err := target(p, current)
		if errors.Is(err, errLeftAlone) {
			continue
		} else if err != nil {
			return err
		}
		at := s.layout[p].At(r.clamp(s, p, offset))
		moved[p.String()] = checkpoint.Position{Offset: at.Offset, Mark: at.Fingerprint()}
	}
	if len(chosen) < len(s.partitions(topic)) {
		r.noteTheRest(s, topic, chosen, current)
		return e.Move(source, moved)
	}
	return e.Move(source, moved, s.stale(topic, current)...)
}

// choose returns the partitions of a selection, all of which must exist.
func (s *survey) choose(topic string, some selection) ([]partition, error) {
	all, chosen := s.partitions(topic), inOrder(some)
	switch {
	case len(all) == 0:
		return nil, fmt.Errorf("the cluster has no topic %q that this login may see; check its spelling and --bootstrap-server, or name other topics with --topic", topic)
	case some == nil:
		return all, nil
	case int(chosen[len(chosen)-1].Index) >= len(all):
		return nil, fmt.Errorf("there is no partition %s; the topic has %s, numbered from 0", chosen[len(chosen)-1], count(len(all), "partition"))
	}
	return chosen, nil
}

// stale returns the partitions that a source knows and the topic no longer has.
func (s *survey) stale(topic string, current positions) (names []string) {
	for p := range current {
		if _, exists := s.layout[p]; p.Topic == topic && !exists {
			names = append(names, p.String())
		}
	}
	return names
}

func (r *reset) clamp(s *survey, p partition, offset int64) int64 {
	b := s.bounds[p]
	within := min(max(offset, b.Earliest), b.End)
	if within != offset {
		r.note("%s runs from %d to %d, so it goes to %d in place of %d", p, b.Earliest, b.End, within, offset)
	}
	return within
}

// noteTheRest warns of what the job will do in the topic's partitions that are not reset.
func (r *reset) noteTheRest(s *survey, topic string, chosen []partition, current positions) {
	var outdated, unread []string
	for _, p := range inOrder(current) {
		if p.Topic == topic && !slices.Contains(chosen, p) && s.recreated(p, current[p]) {
			outdated = append(outdated, p.String())
		}
	}
	for _, p := range s.partitions(topic) {
		if _, known := current[p]; !known && !slices.Contains(chosen, p) {
			unread = append(unread, p.String())
		}
	}
	if len(outdated) > 0 {
		r.note("the topic was re-created, and the job will still refuse its old offsets in %s; reset the whole topic with --topic %s", list(outdated, ""), topic)
	}
	if len(unread) > 0 {
		r.note("this leaves no offset in %s, which the job reads from the start", list(unread, ""))
	}
}

// sourceFor returns the source whose offsets in a topic should be reset.
func (r *reset) sourceFor(m *checkpoint.Manifest, topic string) (string, error) {
	sources := m.Names(checkpoint.Source)
	readers := slices.DeleteFunc(slices.Clone(sources), func(name string) bool { return !slices.Contains(topicsOf(m, name), topic) })
	switch named := m.Entries[r.source]; {
	case r.source == "" && len(readers) == 1:
		return readers[0], nil
	case r.source == "" && len(readers) > 1:
		return "", fmt.Errorf("%s each read topic %q; choose one with --source", list(readers, ""), topic)
	case r.source == "":
		return "", fmt.Errorf("no source has read topic %q; to seed one, name it with --source (the job has %s)", topic, list(sources, "none"))
	case named == nil:
		r.note("source %q is new (the job has %s); the job will refuse to start unless its code reads %q under that name", r.source, list(sources, "none"), topic)
	case named.Layout.Kind == checkpoint.Source && (savesRecords(named) || len(positionsOf(m, r.source)) < len(named.Positions)):
		return "", fmt.Errorf("source %q does not read Kafka; choose another, or discard what it stores with `weir state drop`", r.source)
	}
	return r.source, nil
}
