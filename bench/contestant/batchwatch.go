package main

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/bench/internal/contest"
	"github.com/weirstream/weir/stream"
)

// mostBacklog is how many seconds of input may be waiting after a commit, in a job that keeps up.
const mostBacklog = 2

// A batchWatch fills in a result from the reports of a job on generated records.
type batchWatch struct {
	source generated
	result *contest.Result

	batches int
	longest time.Duration
}

// observe counts a batch that had input. Under a steady load it also times those after the warm-up,
// which is the first fifth of the records.
func (w *batchWatch) observe(r stream.Report) {
	if r.Records == 0 {
		return
	}
	if w.batches == 0 {
		w.result.FirstCommit = time.Since(w.source.start).Seconds()
	}
	took := r.Finish + r.Emit + r.Commit
	w.batches++
	w.longest = max(w.longest, took)
	w.result.Records += r.Records
	if w.source.rate == 0 || w.result.Records <= w.source.records/5 {
		return
	}
	w.result.Latencies = append(w.result.Latencies, took.Seconds()*1000)
	if w.source.arrived()-w.result.Records > mostBacklog*w.source.rate {
		w.result.Missed++
	}
}

func (w *batchWatch) note() string {
	return fmt.Sprintf("%d batches of %d records on average, the longest %v",
		w.batches, w.result.Records/max(w.batches, 1), w.longest.Round(time.Millisecond))
}
