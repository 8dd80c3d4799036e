// Package flow is the plumbing between operators. It builds the graph that package
// engine runs, and moves chunks of records along its edges, into buffers, between
// workers and between shards.
//
// A [Node] is the output of one operator. The plumbing does not depend on the type
// of its records, so it is compiled once. Operators that call a user's function
// take an [Of], which is a node with its type.
package flow

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/state"
)

// A Graph is a job's operators, and the mistakes found while they were added.
type Graph struct {
	// Plan is what the engine runs.
	Plan engine.Graph
	// Sites are those of the operators, each after those that feed it.
	Sites []*worker.Site
	// Exchanges describe the ways by which records pass between shards.
	Exchanges []string
	// Published has a stream.Published for each name.
	Published map[string]any
	Shard     shard.Shard
	Interval  time.Duration
	Store     state.Store
	Log       *slog.Logger

	workers  int
	index    map[*worker.Site]int // into Sites
	names    map[string]*worker.Site
	ends     map[*worker.Site]bool // the operators whose results need no consumer
	mistakes []error
	checks   []func() // those that need the whole graph
}

// NewGraph returns an empty graph for a job with these settings.
func NewGraph(config engine.Config) *Graph {
	return &Graph{
		Shard: config.Topology.Shard(), Interval: config.Interval, Store: config.Store, Log: config.Log, workers: config.Workers,
		Published: map[string]any{}, index: map[*worker.Site]int{}, names: map[string]*worker.Site{}, ends: map[*worker.Site]bool{},
	}
}

// Lanes returns how many lanes the job has.
func (g *Graph) Lanes() int { return worker.Lanes(g.workers) }

// Stripes returns how many parts a process splits its keys into: one for each worker.
func (g *Graph) Stripes() int { return g.workers }

// Refuse notes a mistake in the graph, which keeps the job from running, unless err is nil.
func (g *Graph) Refuse(site *worker.Site, err error) {
	if err != nil {
		g.mistakes = append(g.mistakes, fmt.Errorf("%v: %w", site, err))
	}
}

// Refusef is Refuse with a formatted error.
func (g *Graph) Refusef(site *worker.Site, format string, args ...any) {
	g.Refuse(site, fmt.Errorf(format, args...))
}

// CheckLater has check called once the graph is whole. It may report mistakes.
func (g *Graph) CheckLater(check func()) { g.checks = append(g.checks, check) }

// Mistakes returns all that is wrong with the graph as it stands.
func (g *Graph) Mistakes(job string) error {
	defer func(found []error) { g.mistakes = found }(g.mistakes) // The graph may yet grow.
	for _, check := range g.checks {
		check()
	}
	if len(g.Plan.Sinks)+len(g.Published) == 0 {
		g.mistakes = append(g.mistakes, fmt.Errorf("stream: job %q has no output; end a stream with Print, ForEachBatch or Write", job))
	} else {
		g.checkDeadEnds()
	}
	return errors.Join(g.mistakes...)
}

func (g *Graph) checkDeadEnds() {
	for _, site := range g.Sites {
		if !g.ends[site] && !slices.ContainsFunc(g.Plan.Edges, func(e engine.Edge) bool { return e.From == site }) {
			g.Refusef(site, "nothing uses the stream that it returns; go on from that stream, or end it with Discard")
		}
	}
}

// AllowEnd says that an operator is of use even if nothing takes its stream.
func (g *Graph) AllowEnd(site *worker.Site) { g.ends[site] = true }

// AddStage adds an operator that needs the whole of a batch's input.
func (g *Graph) AddStage(site *worker.Site, finish func(*engine.Step)) {
	g.Plan.Stages = append(g.Plan.Stages, &engine.Stage{Site: site, Finish: finish})
}

// AddState adds an operator's state to the checkpoint.
func (g *Graph) AddState(state *engine.State) {
	g.NeedCheckpoint(state.Site, "it keeps state", "lose it on exit")
	g.Plan.States = append(g.Plan.States, state)
}

// NeedCheckpoint reports a job that names no store. Reason says why the operator needs
// one, and inMemory what would follow from state.Memory().
func (g *Graph) NeedCheckpoint(site *worker.Site, reason, inMemory string) {
	if g.Store == nil {
		g.Refusef(site, "%s, so the job needs a Config.Checkpoint; use state.Dir or redisstore, or state.Memory() to %s", reason, inMemory)
	}
}

// Index returns the place of a site in Sites, if it is there.
func (g *Graph) Index(site *worker.Site) (index int, listed bool) {
	index, listed = g.index[site]
	return index, listed
}

func (g *Graph) list(site *worker.Site) {
	if _, listed := g.index[site]; !listed {
		g.index[site] = len(g.Sites)
		g.Sites = append(g.Sites, site)
	}
}

// connect returns the index of a new edge, or -1 if there is nothing new to count.
func (g *Graph) connect(edge engine.Edge) int {
	if edge.From == edge.To || slices.Contains(g.Plan.Edges, edge) {
		return -1
	}
	g.list(edge.To)
	g.Plan.Edges = append(g.Plan.Edges, edge)
	return len(g.Plan.Edges) - 1
}
