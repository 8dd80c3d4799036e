package cluster

import (
	"slices"
	"sync"

	"github.com/weirstream/weir/stream"
)

// Subscribe has f called after each batch, with one report for all this process's
// shards: their counts added up, and the longest of their times. Call it before Run.
func (j *Job) Subscribe(f func(stream.Report)) { j.reports.listeners = append(j.reports.listeners, f) }

type reports struct {
	listeners []func(stream.Report)

	mu    sync.Mutex
	sum   stream.Report
	parts int
}

// add takes one of the reports that some shards will make of a batch.
func (r *reports) add(part stream.Report, shards int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.parts > 0 && part.ID != r.sum.ID { // a shard has come or gone
		r.tell()
	}
	r.parts++
	if r.parts > 1 {
		part = merge(r.sum, part)
	}
	r.sum = part
	if r.parts >= shards {
		r.tell()
	}
}

func (r *reports) tell() {
	r.parts = 0
	for _, listen := range r.listeners {
		listen(r.sum)
	}
}

func merge(a, b stream.Report) stream.Report {
	a.Records, a.Rejected, a.Late, a.DeadLetters = a.Records+b.Records, a.Rejected+b.Rejected, a.Late+b.Late, a.DeadLetters+b.DeadLetters
	a.Losses += b.Losses
	a.Wait, a.Finish, a.Emit, a.Commit = max(a.Wait, b.Wait), max(a.Finish, b.Finish), max(a.Emit, b.Emit), max(a.Commit, b.Commit)
	a.Shuffle, a.Shuffled = max(a.Shuffle, b.Shuffle), a.Shuffled+b.Shuffled
	ranges := map[string][]stream.Range{}
	for _, part := range []stream.Report{a, b} {
		for source, some := range part.Ranges {
			ranges[source] = append(ranges[source], some...)
		}
	}
	a.Ranges, a.Operators = ranges, slices.Clone(a.Operators)
	for i, y := range b.Operators {
		x := &a.Operators[i]
		x.In, x.Out, x.Rejected, x.Keys, x.Bytes = x.In+y.In, x.Out+y.Out, x.Rejected+y.Rejected, x.Keys+y.Keys, x.Bytes+y.Bytes
		x.Losses += y.Losses
	}
	return a
}
