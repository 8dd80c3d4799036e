package stream

import (
	"errors"
	"slices"

	"github.com/weirstream/weir/internal/engine"
)

// chunkSize is how many records move between operators at once: enough to pay
// for the call, few enough to stay in the first-level cache.
const chunkSize = 256

// taskSize is how many records are worth handing to another worker.
const taskSize = 16 * chunkSize

// A node is the output of one operator. Records are pushed through it a chunk
// at a time, so each consumer sees them and they are computed once.
//
// A chunk belongs to its sender, which reuses it: a consumer may neither change
// nor keep it.
type node[T any] struct {
	site     *engine.Site // which makes its records
	outlet   string       // empty unless it is a side stream of that
	job      *Job
	cadence  cadence
	branches int // how many paths lead here through unions
	// sources are those whose records reach the node as they are read. It has
	// none if some records come through a barrier.
	sources   []string
	origin    *engine.Site // the source or barrier that they last came from
	timed     bool         // see timed.go
	spread    spread
	consumers []func(*engine.Lane) func([]T)
	emitters  []emitter[T] // by lane, each made on first use
}

type emitter[T any] struct {
	emit     func([]T)
	restarts int // of its lane, when it was made
}

func newNode[T any](job *Job, site *engine.Site, c cadence) *node[T] {
	job.list(site)
	return &node[T]{job: job, site: site, origin: site, cadence: c, branches: 1, emitters: make([]emitter[T], job.lanes())}
}

// follow returns a node for records that are made from in's as they pass.
func follow[U, T any](in *node[T], site *engine.Site) *node[U] {
	result := newNode[U](in.job, site, in.cadence)
	result.branches, result.sources, result.origin, result.timed = in.branches, in.sources, in.origin, in.timed
	if in.spread == withLeader {
		result.spread = withLeader
	}
	return result
}

// at says which shards have the node's records.
func (n *node[T]) at(where spread) *node[T] {
	n.spread = where
	return n
}

// consume adds a consumer. Start is called once for each lane, and returns the
// function that takes that lane's chunks, which are never empty.
func (n *node[T]) consume(site *engine.Site, start func(*engine.Lane) func([]T)) {
	edge := n.job.connect(engine.Edge{From: n.site, To: site, Outlet: n.outlet})
	n.consumers = append(n.consumers, func(lane *engine.Lane) func([]T) {
		take := start(lane)
		return func(chunk []T) {
			if edge >= 0 {
				lane.Flows[edge] += len(chunk)
			}
			caller := lane.Site
			lane.Site = site // stays set if take panics
			take(chunk)
			lane.Site = caller
		}
	})
}

// needConsumer makes it a mistake for the node to have none.
func (n *node[T]) needConsumer(site *engine.Site, why string) {
	n.job.checks = append(n.job.checks, func() {
		if len(n.consumers) == 0 {
			n.job.report(site, errors.New(why))
		}
	})
}

// emitter returns the function that sends records down a lane.
func (n *node[T]) emitter(lane *engine.Lane) func([]T) {
	e := &n.emitters[lane.Index]
	if e.emit == nil || e.restarts != lane.Restarts {
		takers := make([]func([]T), len(n.consumers))
		for i, start := range n.consumers {
			takers[i] = start(lane)
		}
		e.restarts, e.emit = lane.Restarts, func(records []T) {
			for chunk := range slices.Chunk(records, 2*chunkSize) {
				times := lane.Times
				for _, take := range takers {
					lane.Times = times
					take(chunk)
				}
			}
		}
	}
	return e.emit
}

// fuse adds an operator that works on a chunk at a time, on the lane that made
// the chunk. Apply appends its results to a buffer, and may emit that early.
func fuse[T, U any](in *node[T], site *engine.Site, apply func(out *output[U], chunk []T)) *node[U] {
	if !in.timed {
		return fuseEach(in, site, apply)
	}
	result := follow[U](in, site)
	in.consume(site, func(lane *engine.Lane) func([]T) { return byInstant(lane, result, apply) })
	return result
}

// fuseEach is fuse for an operator that makes one result of each record, so that
// their times stay in line.
func fuseEach[T, U any](in *node[T], site *engine.Site, apply func(out *output[U], chunk []T)) *node[U] {
	result := follow[U](in, site)
	in.consume(site, func(lane *engine.Lane) func([]T) {
		out := result.output(lane)
		return func(chunk []T) {
			apply(out, chunk)
			out.flush()
		}
	})
	return result
}

// An output gathers single records into chunks.
type output[T any] struct {
	records []T
	emit    func([]T)
	lane    *engine.Lane // unless it leads to no node
}

func (n *node[T]) output(lane *engine.Lane) *output[T] {
	return &output[T]{emit: n.emitter(lane), lane: lane}
}

func (o *output[T]) add(record T) {
	if o.records = append(o.records, record); len(o.records) >= chunkSize {
		o.flush()
	}
}

// resize makes an empty output hold n records, for the caller to set.
func (o *output[T]) resize(n int) []T {
	o.records = slices.Grow(o.records, n)[:n]
	return o.records
}

func (o *output[T]) flush() {
	o.emit(o.records)
	o.records = o.records[:0]
}

// finishWith makes finish produce the node's records, in each of its batches.
func (n *node[T]) finishWith(site *engine.Site, finish func(*engine.Step)) {
	n.job.barrier(site, func(step *engine.Step) {
		if n.cadence.fires(step) {
			finish(step)
		}
	})
}

// finishWhole is finishWith for an operator that emits even when it has no input.
// If the leader has all that input, no other shard takes part.
func (n *node[T]) finishWhole(input spread, site *engine.Site, finish func(*engine.Step)) {
	if input == withLeader {
		n.spread = withLeader
	}
	if n.isHere() {
		n.finishWith(site, finish)
	}
}

// isHere reports whether this shard may have some of the node's records.
func (n *node[T]) isHere() bool { return n.spread != withLeader || n.job.shard.Leads() }

// finishStripes is finishWith for work that is split by key.
func (n *node[T]) finishStripes(site *engine.Site, finish func(step *engine.Step, stripe int, out *output[T])) {
	n.finishWith(site, func(step *engine.Step) { n.eachStripe(step, finish) })
}

func (n *node[T]) eachStripe(step *engine.Step, work func(step *engine.Step, stripe int, out *output[T])) {
	step.Parallel(n.job.stripes(), func(lane *engine.Lane, stripe int) {
		out := n.output(lane)
		work(step, stripe, out)
		out.flush()
	})
}

// eachChunk has work make one result of each of n records, a chunk at a time and
// on every worker. They come out in order, and with times if the node is timed.
func (n *node[T]) eachChunk(step *engine.Step, records int, times []int64, work func(from, until int, out *output[T])) {
	step.Parallel((records+taskSize-1)/taskSize, func(lane *engine.Lane, i int) {
		out := n.output(lane)
		for from := i * taskSize; from < min((i+1)*taskSize, records); from += chunkSize {
			until := min(from+chunkSize, records)
			if n.timed {
				lane.Times = times[from:until]
			}
			work(from, until, out)
			out.flush()
		}
	})
}

// emitAll sends records on in order, using every worker.
func (n *node[T]) emitAll(step *engine.Step, records []T, times ...int64) {
	n.eachChunk(step, len(records), times, func(from, until int, out *output[T]) { out.emit(records[from:until]) })
}
