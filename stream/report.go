package stream

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/engine"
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
	// Shuffle is the time spent trading with other shards, some of it within Finish,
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

const deadLetters = "dead letters"

// Operators returns the pipeline, each operator after those that feed it.
func (j *Job) Operators() []Operator {
	all := make([]Operator, len(j.sites))
	for i, site := range j.sites {
		all[i] = Operator{Kind: site.Operator, Name: site.Name, Place: site.Place}
	}
	for _, e := range j.graph.Edges {
		to := &all[j.index[e.To]]
		to.Inputs = append(to.Inputs, OperatorInput{j.index[e.From], e.Outlet})
	}
	return all
}

// list makes a site one of the job's operators.
func (j *Job) list(site *engine.Site) {
	if _, listed := j.index[site]; !listed {
		j.index[site], j.sites = len(j.sites), append(j.sites, site)
	}
}

// connect returns the index of a new edge, or -1 if there is nothing new to count.
func (j *Job) connect(edge engine.Edge) int {
	if edge.From == edge.To || slices.Contains(j.graph.Edges, edge) {
		return -1
	}
	j.list(edge.To)
	j.graph.Edges = append(j.graph.Edges, edge)
	return len(j.graph.Edges) - 1
}

func (j *Job) tell(r *engine.Report) {
	if len(j.listeners) == 0 {
		return
	}
	report := Report{
		ID: r.Stamp.ID, Time: time.Unix(0, r.Stamp.Time), Early: !r.Stamp.Closes, Ranges: rangesOf(r.Inputs),
		Late: r.Late,
		Wait: r.Wait, Finish: r.Finish, Emit: r.Emit, Commit: r.Commit, Shuffle: r.Shuffle, Shuffled: r.Shuffled,
		Watermark: timeOrZero(r.Stamp.Watermark), Windows: r.Windows, Operators: make([]OperatorReport, len(j.sites)),
	}
	j.apportion(r, &report)
	for _, listen := range j.listeners {
		listen(report)
	}
}

func (j *Job) apportion(r *engine.Report, report *Report) {
	of := func(site *engine.Site) *OperatorReport { return &report.Operators[j.index[site]] }
	counted := map[engine.Edge]bool{}
	for i, e := range j.graph.Edges {
		of(e.To).In += r.Flows[i]
		if e.To = nil; !counted[e] {
			counted[e], of(e.From).Out = true, of(e.From).Out+r.Flows[i]
			if e.Outlet == deadLetters {
				report.DeadLetters += r.Flows[i]
			}
		}
	}
	for i, source := range j.graph.Sources {
		if _, listed := j.index[source.Site]; !listed { // it only saves another's dead letters
			continue
		}
		op := of(source.Site)
		op.Out, op.Rejected, op.Losses = r.Records[i], r.Dropped[i].Records, r.Dropped[i].Losses
		report.Records, report.Rejected, report.Losses = report.Records+op.Out, report.Rejected+op.Rejected, report.Losses+op.Losses
	}
	for _, stored := range j.graph.Stored {
		op, size := of(stored.Owner()), r.Sizes[stored.Name]
		op.Keys, op.Bytes = op.Keys+size.Keys, op.Bytes+size.Bytes
	}
}

func timeOrZero(nanos int64) time.Time {
	if nanos == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanos)
}
