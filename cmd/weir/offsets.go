package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/connector/kafkawire"
)

type offsetsView struct {
	*app
	source string
	csv    bool
}

func (a *app) offsetsCommand() *cobra.Command {
	const help = `Show, export or reset where each source has got to.

An offset is the next one that the job will read. With --bootstrap-server, each
Kafka partition's range is shown too. Lag is the last stable offset minus the job's.`
	v := &offsetsView{app: a}
	cmd := command("offsets", help, func(ctx context.Context, _ []string) error {
		return a.read(ctx, func(_ job, m *checkpoint.Manifest) error { return v.show(ctx, m) })
	})
	cmd.Flags().BoolVar(&v.csv, "csv", false, "export Kafka's offsets as topic,partition,offset")
	cmd.Flags().StringVar(&v.source, "source", "", "show only the source `NAME`")
	cmd.AddCommand(a.resetCommand())
	return a.withKafka(a.withSavepoint(cmd))
}

// sourcesOf returns the source that is named, or all of them if none is.
func sourcesOf(m *checkpoint.Manifest, name string) ([]string, error) {
	switch all := m.Names(checkpoint.Source); {
	case name == "":
		return all, nil
	case !slices.Contains(all, name):
		return nil, fmt.Errorf("the job has no source %q; it has %s", name, list(all, "none"))
	}
	return []string{name}, nil
}

func (v *offsetsView) show(ctx context.Context, m *checkpoint.Manifest) error {
	sources, err := sourcesOf(m, v.source)
	switch {
	case err != nil:
		return err
	case v.csv && v.json:
		return errors.New("give --csv or --json, not both")
	case v.csv:
		return v.export(m, sources)
	case v.kafka.given():
		return v.compare(ctx, m, sources)
	}
	t := newTable("source", "partition", "offset")
	for _, source := range sources {
		stored := m.Entries[source].Positions
		for _, name := range slices.SortedFunc(maps.Keys(stored), comparePartitions) {
			t.add(source, name, stored[name].Offset)
		}
	}
	return v.printTable(t)
}

func (v *offsetsView) compare(ctx context.Context, m *checkpoint.Manifest, sources []string) error {
	s, err := v.survey(ctx, topicsOf(m, sources...))
	if err != nil {
		return err
	}
	defer s.client.Close()
	t := newTable("source", "partition", "log_start", "offset", "last_stable", "high_watermark", "lag", "problem")
	for _, source := range sources {
		stored := m.Entries[source].Positions
		names := slices.Collect(maps.Keys(stored))
		for _, topic := range topicsOf(m, source) {
			for _, p := range s.partitions(topic) {
				names = append(names, p.String())
			}
		}
		slices.SortFunc(names, comparePartitions)
		for _, name := range slices.Compact(names) {
			t.add(append([]any{source, name}, s.cells(name, stored)...)...)
		}
	}
	return v.printTable(t)
}

// cells returns the cells of a partition's row, starting with the log_start column.
func (s *survey) cells(name string, stored map[string]checkpoint.Position) []any {
	var start, offset, stable, end, lag, problem any
	saved, known := stored[name]
	p, at, isKafka := kafkawire.ParsePosition(name, saved.Offset, saved.Mark)
	b, exists := s.bounds[p]
	if known {
		offset = saved.Offset
	}
	if exists && (isKafka || !known) {
		start, stable, end = b.Earliest, b.Stable, b.End
	}
	if isKafka {
		problem = orNil(s.problem(p, at))
		if problem == nil {
			lag = max(b.Stable-at.Offset, 0)
		}
	}
	return []any{start, offset, stable, end, lag, problem}
}

// export prints Kafka offsets as CSV. Like kafka-consumer-groups it writes no header. A topic's
// name never needs quotes.
func (v *offsetsView) export(m *checkpoint.Manifest, sources []string) error {
	var text strings.Builder
	readers := map[partition]string{}
	for _, source := range sources {
		found := positionsOf(m, source)
		if len(found) < len(m.Entries[source].Positions) {
			v.note("the positions of %q are not Kafka's, so they are left out", source)
		}
		for _, p := range inOrder(found) {
			if other, taken := readers[p]; taken {
				return fmt.Errorf("both %q and %q read %s; export one with --source", other, source, p)
			}
			readers[p] = source
			fmt.Fprintf(&text, "%s,%d,%d\n", show(p.Topic), p.Index, found[p].Offset)
		}
	}
	return v.print(nil, text.String())
}
