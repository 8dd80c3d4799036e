package main

import (
	"context"
	"slices"
	"time"
)

// The load under which the costs of a shuffle are measured.
const (
	steadyRate     = 20_000 // messages a second
	steadyInterval = 250 * time.Millisecond
	steadyTicks    = 100
)

// measureShuffle times each batch from its tick to the sink.
func (s *suite) measureShuffle(ctx context.Context, w workload) (entries []entry) {
	in, err := w.input(ctx, s, 1)
	in.keys = slices.Concat(in.keys, []string{"steady=true", key("rate", steadyRate), key("interval", steadyInterval.Milliseconds()), key("ticks", steadyTicks)})
	for _, c := range w.contestants {
		if err != nil {
			entries = append(entries, failed(c, err))
		} else {
			entries = append(entries, s.latencyOf(ctx, trial{workload: w, contestant: c, input: in, runs: 1, timeout: s.timeout}, steadyInterval))
		}
	}
	return entries
}
