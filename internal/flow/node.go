package flow

import (
	"errors"
	"slices"

	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
)

const (
	// ChunkSize is how many records move between operators at once: enough to pay
	// for the call, and few enough to stay in the first-level cache.
	ChunkSize = 256
	// TaskSize is how many records are worth handing to another worker.
	TaskSize = 16 * ChunkSize
)

// DeadLetters is the outlet of a stream of bad records.
const DeadLetters = "dead letters"

// A Consumer takes a chunk of records. The chunk belongs to its sender, which
// reuses it, so a consumer may neither change nor keep it.
type Consumer = func(chunk erased.Slice)

// A Node is the output of one operator. Records are pushed through it a chunk
// at a time, so each consumer sees them and they are computed once.
type Node struct {
	Graph *Graph
	// Site is the operator that makes the records. Outlet is empty unless the node
	// is a side stream of that operator.
	Site      *worker.Site
	Outlet    string
	Type      erased.Type
	Timing    Timing
	Placement Placement
	// Timed says that each chunk comes with its records' event times, in Lane.Times.
	// Operators that work on each record pass those on, and others lose them.
	Timed bool
	// Sources are those whose records reach the node as they are read. There are
	// none if some records come through a stage. Origin is the source or the stage
	// that records last came from.
	Sources []string
	Origin  *worker.Site

	branches  int // how many paths lead here through unions
	consumers []func(*worker.Lane) Consumer
	emitters  []emitter // by lane, each made on first use
}

type emitter struct {
	emit     Consumer
	restarts int // of its lane, when it was made
}

// NewNode returns a node for the records that a source or a stage makes.
func (g *Graph) NewNode(site *worker.Site, t erased.Type, timing Timing) *Node {
	g.list(site)
	return &Node{Graph: g, Site: site, Origin: site, Type: t, Timing: timing, branches: 1, emitters: make([]emitter, g.Lanes())}
}

// StageOutput returns a node for the results of a stage that takes n's batches.
func (n *Node) StageOutput(site *worker.Site, t erased.Type) *Node {
	return n.Graph.NewNode(site, t, n.Timing)
}

// FusedOutput returns a node for records that are made from n's as they pass.
func (n *Node) FusedOutput(site *worker.Site, t erased.Type) *Node {
	result := n.StageOutput(site, t)
	result.branches, result.Sources, result.Origin, result.Timed = n.branches, n.Sources, n.Origin, n.Timed
	if n.Placement == WithLeader {
		result.Placement = WithLeader
	}
	return result
}

// Consume adds a consumer. Start is called once for each lane, and returns the
// function that takes that lane's chunks, which are never empty.
func (n *Node) Consume(site *worker.Site, start func(*worker.Lane) Consumer) {
	edge := n.Graph.connect(engine.Edge{From: n.Site, To: site, Outlet: n.Outlet})
	n.consumers = append(n.consumers, func(lane *worker.Lane) Consumer {
		consume := start(lane)
		return func(chunk erased.Slice) {
			if edge >= 0 {
				lane.Flows[edge] += chunk.Len()
			}
			caller := lane.Site
			lane.Site = site // This stays set if the consumer panics.
			consume(chunk)
			lane.Site = caller
		}
	})
}

// Discard adds a consumer that does nothing.
func (n *Node) Discard(site *worker.Site) {
	n.Consume(site, func(*worker.Lane) Consumer { return func(erased.Slice) {} })
	n.Graph.AllowEnd(site)
}

// NeedConsumer makes it a mistake for the node to have none.
func (n *Node) NeedConsumer(why string) {
	n.Graph.CheckLater(func() {
		if len(n.consumers) == 0 {
			n.Graph.Refuse(n.Site, errors.New(why))
		}
	})
}

// Emitter returns the function that sends any number of records down a lane.
func (n *Node) Emitter(lane *worker.Lane) Consumer {
	e := &n.emitters[lane.Index]
	if e.emit == nil || e.restarts != lane.Restarts {
		*e = emitter{n.startConsumers(lane), lane.Restarts}
	}
	return e.emit
}

func (n *Node) startConsumers(lane *worker.Lane) Consumer {
	consumers := make([]Consumer, len(n.consumers))
	for i, start := range n.consumers {
		consumers[i] = start(lane)
	}
	return func(records erased.Slice) {
		times := lane.Times
		for from := 0; from < records.Len(); from += 2 * ChunkSize {
			chunk := records.Sub(from, min(from+2*ChunkSize, records.Len()))
			for _, consume := range consumers {
				lane.Times = times
				consume(chunk)
			}
			times = times[min(chunk.Len(), len(times)):]
		}
	}
}

// Finish makes the node's operator a stage, and has finish produce its records in
// each of its batches.
func (n *Node) Finish(finish func(*engine.Step)) {
	n.Graph.AddStage(n.Site, func(step *engine.Step) {
		if n.Timing.Fires(step) {
			finish(step)
		}
	})
}

// FinishWhole is Finish for an operator that emits even when it has no input. If
// the leader has all of that input, no other shard takes part.
func (n *Node) FinishWhole(input Placement, finish func(*engine.Step)) {
	if input == WithLeader {
		n.Placement = WithLeader
	}
	if n.IsHere() {
		n.Finish(finish)
	}
}

// EachChunk has work emit one result for each of so many records, a chunk at a time
// and on every worker. They come out in order, with times if the node is timed.
// Start is called for each task.
func (n *Node) EachChunk(step *engine.Step, records int, times []int64, start func(*worker.Lane) (work func(from, until int))) {
	step.Parallel((records+TaskSize-1)/TaskSize, func(lane *worker.Lane, task int) {
		work := start(lane)
		for from := task * TaskSize; from < min((task+1)*TaskSize, records); from += ChunkSize {
			until := min(from+ChunkSize, records)
			if n.Timed {
				lane.Times = times[from:until]
			}
			work(from, until)
		}
	})
}

// EmitAll sends records on in order, using every worker.
func (n *Node) EmitAll(step *engine.Step, records erased.Slice, times []int64) {
	n.EachChunk(step, records.Len(), times, func(lane *worker.Lane) func(from, until int) {
		return func(from, until int) { n.Emitter(lane)(records.Sub(from, until)) }
	})
}

// Union returns a node with the records of each of some nodes in turn.
func Union(site *worker.Site, nodes ...*Node) *Node {
	result := nodes[0].FusedOutput(site, nodes[0].Type)
	result.branches, result.Placement = 0, nodes[0].Placement
	for _, in := range nodes {
		result.unite(in)
	}
	return result
}

func (n *Node) unite(in *Node) {
	n.Timing, n.Timed = n.Meet(n.Site, in), n.Timed && in.Timed
	if in.Sources == nil {
		n.Sources, n.Origin = nil, in.Origin
	} else if n.Sources != nil {
		n.Sources = slices.Compact(slices.Sorted(slices.Values(slices.Concat(n.Sources, in.Sources))))
	}
	if in.Placement != n.Placement {
		n.Placement = Anywhere
	}
	firstBranch := n.branches
	n.branches += in.branches
	in.Consume(n.Site, func(lane *worker.Lane) Consumer {
		emit := n.Emitter(lane)
		return func(chunk erased.Slice) {
			lane.Order.Branch += firstBranch
			emit(chunk)
			lane.Order.Branch -= firstBranch
		}
	})
}
