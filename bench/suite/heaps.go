package main

import (
	"context"
	"fmt"
	"time"
)

// A JVM fills whatever heap it is given, so its peak at full speed says little
// of what it needs. Each peer therefore also climbs this ladder until it finishes.
var heapLadderMiB = []int{64, 128, 256, 512, 1024}

// starvedAfter ends a rung at which the collector is all that still runs.
const starvedAfter = 45 * time.Second

// heapOptions override those of a module's jvm.options.
func heapOptions(mib int) []string {
	if mib == 0 {
		return nil
	}
	return []string{"-Xms16m", fmt.Sprintf("-Xmx%dm", mib), "-XX:+ExitOnOutOfMemoryError"}
}

func (c contestant) lean() contestant {
	c.name += "-lean"
	return c
}

func (s *suite) measureRatesAndHeaps(ctx context.Context, w workload) []entry {
	entries := s.measureRates(ctx, w)
	inputFor := s.inputs(ctx, w)
	for i, c := range w.contestants {
		if !c.onJVM() || entries[i].Error != "" {
			continue
		}
		if in, err := inputFor(c); err != nil {
			entries = append(entries, failed(c.lean(), err))
		} else {
			// A peer that is slow at its best is not taken for starved.
			usual := time.Duration(float64(entries[i].Records) / entries[i].Median * float64(time.Second))
			entries = append(entries, s.climb(ctx, trial{workload: w, contestant: c.lean(), input: in, runs: 1, timeout: starvedAfter + 2*usual}))
		}
	}
	return entries
}

// climb reports no rate, since that of one cold and cramped pass would be unfair.
func (s *suite) climb(ctx context.Context, t trial) (e entry) {
	for _, t.contestant.heapMiB = range heapLadderMiB {
		if e = s.measureRate(ctx, t); e.Error == "" {
			return entry{Contestant: e.Contestant, PeakMiB: e.PeakMiB, Note: fmt.Sprintf("in a heap of %d MiB", t.contestant.heapMiB)}
		}
	}
	return e
}
