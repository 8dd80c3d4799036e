package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/weirstream/weir/bench/internal/keyspace"
)

const (
	// restartSeconds of input leave two minutes after the warm-up.
	restartSeconds       = 150
	fewestRestartSeconds = 3
	// leastOnTime is the percentage of batches that leave no backlog in a job that keeps up.
	leastOnTime = 90
)

// A leftover is the checkpoint that Weir left after a whole input, and the rate of that pass.
type leftover struct {
	checkpoint
	draw keyspace.Draw
	rate float64
}

func (s *suite) dropLeftover(ctx context.Context) {
	if s.leftover != nil {
		s.leftover.remove(ctx)
		s.leftover = nil
	}
}

// measureRestart starts a new process on the checkpoint of a whole input, which it first makes if
// no workload has.
func (s *suite) measureRestart(ctx context.Context, w workload) []entry {
	defer s.dropLeftover(ctx)
	if s.leftover == nil || s.leftover.draw != w.large.draw {
		if first := s.measureLargeRates(ctx, w); first[0].Error != "" {
			return first
		}
	}
	return []entry{s.restart(ctx, w, *s.leftover)}
}

// restart gives Weir the records that come next, at half of its rate. The process starts with an
// empty scratch folder, and with none of the checkpoint in the page cache.
func (s *suite) restart(ctx context.Context, w workload, left leftover) entry {
	done := s.scaled(largeRecords)
	rate := min(int(left.rate/2)+1, done) // The limit keeps a run at a tiny scale tiny.
	in := w.large.part(s, done, rate*max(s.scaled(restartSeconds), fewestRestartSeconds))
	in.keys = append(in.keys, "steady=true", key("rate", rate))
	if err := evict(filesIn(left.folders())); err != nil {
		log.Printf("the page cache helps this restart: %v", err)
	}
	t := trial{workload: w, contestant: largeWeir, input: in, runs: 1, timeout: s.timeout}
	o, err := s.executeOn(ctx, left.checkpoint, t)
	if err == nil {
		err = checkWhole(o.passes[0], in.answer)
	}
	if err != nil {
		return failed(t.contestant, err)
	}
	e := o.latencies(t, time.Second)
	e.Records, e.Disk, e.FirstCommit = in.answer.Records, o.disk, o.passes[0].FirstCommit
	e.FallsBehind = e.FallsBehind || e.TicksMade < leastOnTime
	e.Note = joinNotes(fmt.Sprintf("at %.2f M records/s", float64(rate)/1e6), e.Note)
	return e
}
