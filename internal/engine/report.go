package engine

import (
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
)

// A Report describes a batch that has been committed, with the batches of
// event-time windows that followed it.
type Report struct {
	checkpoint.Intent
	Windows                    int
	Wait, Finish, Emit, Commit time.Duration
	Late                       int
	// Shuffle is the time spent trading with other shards, and Shuffled the bytes sent.
	Shuffle  time.Duration
	Shuffled int
	// Records and Dropped are by source, and Flows by edge, in the graph's order.
	Records, Flows []int
	Dropped        []Dropped
	Sizes          map[string]Size // by name
}

// A Size is how much an operator stores.
type Size struct{ Keys, Bytes int }

// An Edge is the way from an outlet of one operator to another operator.
type Edge struct {
	From, To *Site
	// Outlet names the stream, unless it is the operator's main one.
	Outlet string
}

// tally moves the counts of a step's lanes to a report.
func (r *run) tally(step *Step, report *Report) {
	for _, lane := range step.Lanes {
		report.Late, lane.Late = report.Late+lane.Late, 0
		addAndClear(report.Records, lane.Records)
		addAndClear(report.Flows, lane.Flows)
	}
	for name, change := range step.changes {
		r.sizes[name] = Size{Keys: change.Keys}
	}
}

// measure takes each operator's size from the checkpoint, if there is one.
func (r *run) measure() {
	for i := 0; r.checkpoint != nil && i < len(r.graph.Stored); i++ {
		name := r.graph.Stored[i].Name
		log := r.checkpoint.Log(name)
		r.sizes[name] = Size{log.Keys, log.Bytes()}
	}
}

func addAndClear(sums, counts []int) {
	for i, n := range counts {
		sums[i] += n
	}
	clear(counts)
}

func (r *run) newReport(intent checkpoint.Intent) *Report {
	sources := len(r.inlets)
	return &Report{Intent: intent, Records: make([]int, sources), Dropped: make([]Dropped, sources), Flows: make([]int, len(r.graph.Edges)), Sizes: r.sizes}
}
