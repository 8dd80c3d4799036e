package engine

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/intake"
	"github.com/weirstream/weir/internal/engine/worker"
)

// A Report describes a batch that has been committed, with the batches of
// event-time windows that followed it.
type Report struct {
	ID, Tick, Watermark int64
	ClosesTick          bool
	Inputs              map[string]checkpoint.Input

	Windows                    int
	Wait, Finish, Emit, Commit time.Duration
	Late                       int
	Traffic                    Traffic
	// Records and Dropped are by source, and Flows by edge, in the graph's order.
	Records, Flows []int
	Dropped        []intake.Dropped
	Sizes          map[string]Size // by name
}

func (r *Runner) newReport(intent checkpoint.Intent) *Report {
	return &Report{
		ID: intent.Stamp.ID, Tick: intent.Stamp.Time, Watermark: intent.Stamp.Watermark, ClosesTick: intent.Stamp.Closes, Inputs: intent.Inputs,
		Records: make([]int, len(r.Graph.Sources)), Flows: make([]int, len(r.Graph.Edges)), Sizes: r.states.sizes,
	}
}

// add moves the counts of a step's lanes to the report.
func (report *Report) add(step *Step) {
	for _, lane := range step.Lanes {
		report.Late += lane.Late
		lane.Late = 0
		addAndClear(report.Records, lane.Records)
		addAndClear(report.Flows, lane.Flows)
	}
}

func addAndClear(sums, counts []int) {
	for i, n := range counts {
		sums[i] += n
	}
	clear(counts)
}

// publish hands a report to the job.
func (r *Runner) publish(report *Report) error {
	for _, source := range r.intake.Receivers {
		report.Dropped = append(report.Dropped, source.TakeDropped())
	}
	report.Traffic = r.peers.TakeTraffic()
	return worker.Catch(func() error { r.Report(report); return nil })
}

func (r *Runner) processAndPublish(ctx context.Context, step *Step) error {
	report := r.newReport(step.intent)
	if err := r.process(ctx, step, report); err != nil {
		return err
	}
	return r.publish(report)
}

// timed adds to total the time that f takes.
func timed(total *time.Duration, f func() error) error {
	start := time.Now()
	defer func() { *total += time.Since(start) }()
	return f()
}
