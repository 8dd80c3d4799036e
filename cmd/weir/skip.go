package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/admin"
	"github.com/weirstream/weir/internal/connector/kafkawire"
)

type skip struct {
	*app
	source, partition, offsets string
}

const skipHelp = `Have the job pass over a record that crashes it.

The job's error gives this command with its flags. The records around it are
read as usual, and weir status lists the skips that are still to come.`

func (a *app) skipCommand() *cobra.Command {
	s := &skip{app: a}
	cmd := a.editCommand("skip", skipHelp, s.plan)
	cmd.Example = "  weir skip --source orders --partition orders/3 --offset 1041 --execute"
	cmd.Flags().StringVar(&s.source, "source", "", "the source's `NAME`")
	cmd.Flags().StringVar(&s.partition, "partition", "", "the `PARTITION` as weir offsets shows it, such as orders/3")
	cmd.Flags().StringVar(&s.offsets, "offset", "", "one offset, or a range that includes both ends: `N[-M]`")
	return required(cmd, "source", "partition", "offset")
}

func (s *skip) plan(_ context.Context, e *admin.Edit, _ []string) error {
	first, last, err := parseRange(s.offsets)
	if err != nil {
		return err
	}
	if _, err := sourcesOf(&e.Before, s.source); err != nil {
		return err
	}
	if err := e.Skip(s.source, checkpoint.Skip{Partition: s.partition, From: first, Until: last + 1}); err != nil {
		return err
	}
	return s.checkPartition(&e.Before)
}

// checkPartition refuses a name that cannot be one of the source's partitions. For one that the
// source has not read yet but may, it only prints a note.
func (s *skip) checkPartition(m *checkpoint.Manifest) error {
	known := slices.SortedFunc(maps.Keys(m.Entries[s.source].Positions), comparePartitions)
	if savesRecords(m.Entries[s.source]) || slices.Contains(known, s.partition) {
		return nil
	}
	if _, err := kafkawire.ParsePartition(s.partition); err != nil && len(positionsOf(m, s.source)) > 0 {
		return fmt.Errorf("--partition: %w; the source has %s", err, list(known, ""))
	}
	s.note("source %q has no position in %q yet (it has %s), so check the spelling", s.source, s.partition, list(known, "none"))
	return nil
}

func parseRange(text string) (first, last int64, _ error) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseInt(from, 10, 64)
	last, lastErr := strconv.ParseInt(to, 10, 64)
	if errors.Join(firstErr, lastErr) != nil || last < first || last == math.MaxInt64 {
		return 0, 0, fmt.Errorf("--offset is %q; give one offset, or the first and the last as in 1041-1050", text)
	}
	return first, last, nil
}
