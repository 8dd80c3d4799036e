package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/retry"
)

func inBatch(id int64, err error) error { return fmt.Errorf("batch %d: %w", id, err) }

// locate says what a batch had read when a user's function crashed, and how to
// get past it. Other errors already say where they are.
func (s *Step) locate(err error) error {
	if !worker.Crashed(err) {
		return err
	}
	if s.Durable && s.run.Topology.Shard().Alone() {
		err = fmt.Errorf("%w\nfix the code, or pass over a record with `weir skip`, or the whole batch with `weir intent skip`", err)
	}
	if ranges := describeRanges(s.Inputs); ranges != "" {
		return fmt.Errorf("reading %s: %w", ranges, err)
	}
	return err
}

// locateWrite is locate for a sink's error. If the sink refused the batch, it says
// what the batch had read.
func (s *Step) locateWrite(err error) error {
	overtaken := errors.Is(err, checkpoint.ErrLedger) || errors.Is(err, checkpoint.ErrDeposed)
	ranges := describeRanges(s.JobInputs)
	if worker.Crashed(err) || overtaken || !retry.IsPermanent(err) || ranges == "" {
		return s.locate(err)
	}
	return fmt.Errorf("%w (the batch read %s)", err, ranges)
}

// describeRanges lists the first few ranges of a batch, or returns "" if it has none.
func describeRanges(inputs map[string]checkpoint.Input) string {
	var places []string
	for _, source := range slices.Sorted(maps.Keys(inputs)) {
		for _, r := range inputs[source].Ranges {
			if r.Partition != "" && !r.Forget {
				places = append(places, fmt.Sprintf("%q, partition %q, offsets %d to %d", source, r.Partition, r.From.Offset, r.Until.Offset))
			}
		}
	}
	const most = 8
	if len(places) > most {
		places = append(places[:most], fmt.Sprintf("and %d more ranges", len(places)-most))
	}
	return strings.Join(places, "; ")
}
