package stream

import (
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
)

// A Report describes a batch that has been committed. It is the listener's to
// keep, but not to change.
type Report struct {
	ID   int64
	Time time.Time
	// Early is set if the batch was made before its tick, because it was full
	// or the run was ending.
	Early bool
	// Ranges is what the batch read, as in [Batch].
	Ranges map[string][]Range
	// Records is how many the sources gave the batch, and Rejected how many they
	// have dropped since the last report. Late is how many EventTime set aside,
	// and DeadLetters how many TryRead and TryMap did.
	Records, Rejected, Late, DeadLetters int
	// Losses is how many times, since the last report, a source found that input was
	// gone before it could be read. Each adds at least one to Rejected.
	Losses int
	// Wait is how long after its tick the batch was sealed. Finish, Emit and Commit
	// are the time then taken by its operators, its sinks and the checkpoint.
	Wait, Finish, Emit, Commit time.Duration
	// Shuffle is the time spent exchanging messages with other shards, some of it within Finish,
	// and Shuffled the bytes sent to them, before compression.
	Shuffle  time.Duration
	Shuffled int
	// Watermark is the job's event time after the batch, or zero if it has none.
	Watermark time.Time
	// Windows is how many batches of event-time windows followed this one. They
	// have no reports of their own, and count in this.
	Windows int
	// Operators are in the order of [Job.Operators].
	Operators []OperatorReport
}

// An OperatorReport is what one operator did in a batch.
type OperatorReport struct {
	// In and Out count records. Rejected and Losses are a source's share of the report's.
	In, Out, Rejected, Losses int
	// Keys is how many keys or records the operator holds, and Bytes their size
	// in the checkpoint, if the job keeps one.
	Keys, Bytes int
}

// Subscribe has f called after each commit. The next batch waits for it. Call it
// before Run.
func (j *Job) Subscribe(f func(Report)) { j.listeners = append(j.listeners, f) }

// An Operator is a step of a job's pipeline.
type Operator struct {
	// Kind is the method that added it, such as "Map", and Place the file and
	// line of that call. Name is empty unless the method takes one.
	Kind, Name, Place string
	Inputs            []OperatorInput
}

// An OperatorInput is a stream that an operator takes.
type OperatorInput struct {
	// From is the index of the operator that gives it.
	From int
	// Outlet is empty, or names a side stream, such as "late" or "dead letters".
	Outlet string
}

// Operators returns the pipeline, each operator after those that feed it.
func (j *Job) Operators() []Operator {
	g := j.graph
	all := make([]Operator, len(g.Sites))
	for i, site := range g.Sites {
		all[i] = Operator{Kind: site.Operator, Name: site.Name, Place: site.Place}
	}
	for _, e := range g.Plan.Edges {
		from, _ := g.Index(e.From)
		to, _ := g.Index(e.To)
		all[to].Inputs = append(all[to].Inputs, OperatorInput{from, e.Outlet})
	}
	return all
}

// report tells the listeners of a batch.
func (j *Job) report(r *engine.Report) {
	if len(j.listeners) == 0 {
		return
	}
	report := Report{
		ID: r.ID, Time: time.Unix(0, r.Tick), Early: !r.ClosesTick, Ranges: rangesOf(r.Inputs), Late: r.Late,
		Wait: r.Wait, Finish: r.Finish, Emit: r.Emit, Commit: r.Commit, Shuffle: r.Traffic.Time, Shuffled: r.Traffic.Bytes,
		Watermark: timeOrZero(r.Watermark), Windows: r.Windows, Operators: make([]OperatorReport, len(j.graph.Sites)),
	}
	report.addFlows(j.graph, r)
	report.addSources(j.graph, r)
	for _, state := range j.graph.Plan.States {
		op, size := report.operator(j.graph, state.Owner()), r.Sizes[state.Name]
		op.Keys += size.Keys
		op.Bytes += size.Bytes
	}
	for _, listen := range j.listeners {
		listen(report)
	}
}

func (report *Report) operator(g *flow.Graph, site *worker.Site) *OperatorReport {
	i, _ := g.Index(site)
	return &report.Operators[i]
}

// addFlows counts a stream's records once as output, however many consumers it has.
func (report *Report) addFlows(g *flow.Graph, r *engine.Report) {
	counted := map[engine.Edge]bool{}
	for i, e := range g.Plan.Edges {
		report.operator(g, e.To).In += r.Flows[i]
		if outlet := (engine.Edge{From: e.From, Outlet: e.Outlet}); !counted[outlet] {
			counted[outlet] = true
			report.operator(g, e.From).Out += r.Flows[i]
			if e.Outlet == flow.DeadLetters {
				report.DeadLetters += r.Flows[i]
			}
		}
	}
}

func (report *Report) addSources(g *flow.Graph, r *engine.Report) {
	for i, source := range g.Plan.Sources {
		if _, listed := g.Index(source.Site); !listed { // It only saves another source's dead letters.
			continue
		}
		op := report.operator(g, source.Site)
		op.Out, op.Rejected, op.Losses = r.Records[i], r.Dropped[i].Records, r.Dropped[i].Losses
		report.Records += op.Out
		report.Rejected += op.Rejected
		report.Losses += op.Losses
	}
}

func timeOrZero(nanos int64) time.Time {
	if nanos == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanos)
}
