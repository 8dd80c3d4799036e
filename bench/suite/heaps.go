package main

import (
	"context"
	"fmt"
	"time"
)

// A JVM fills whatever heap it is given, so its peak at full speed says little of what it needs.
// Each peer is therefore also run with these heap sizes, smallest first, until it finishes.
var heapLadderMiB = []int{64, 128, 256, 512, 1024}

// starvedAfter is the time limit for one heap size, after which only the garbage collector is
// assumed to be running.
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
			// A peer that is slow even with a large heap gets more time.
			usual := time.Duration(float64(entries[i].Records) / entries[i].Median * float64(time.Second))
			entries = append(entries, s.climb(ctx, trial{workload: w, contestant: c.lean(), input: in, runs: 1, timeout: starvedAfter + 2*usual}))
		}
	}
	return entries
}

// climb finds the smallest heap with which a peer finishes. It reports no rate, since that of one
// cold pass in a small heap would be unfair.
func (s *suite) climb(ctx context.Context, t trial) (e entry) {
	for _, t.contestant.heapMiB = range heapLadderMiB {
		if e = s.measureRate(ctx, t); e.Error == "" {
			return entry{Contestant: e.Contestant, PeakMiB: e.PeakMiB, Note: fmt.Sprintf("in a heap of %d MiB", t.contestant.heapMiB)}
		}
	}
	return e
}
