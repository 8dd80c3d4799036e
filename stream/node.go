package stream

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/window"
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
	job       *Job
	cadence   cadence
	consumers []func(*engine.Lane) func([]T)
	emitters  []func([]T) // by lane, each made on first use
}

func newNode[T any](job *Job, c cadence) *node[T] {
	return &node[T]{job: job, cadence: c, emitters: make([]func([]T), job.lanes())}
}

// consume adds a consumer. Start is called once for each lane, and returns the
// function that takes that lane's chunks, which are never empty.
func (n *node[T]) consume(site *engine.Site, start func(*engine.Lane) func([]T)) {
	n.consumers = append(n.consumers, func(lane *engine.Lane) func([]T) {
		take := start(lane)
		return func(chunk []T) {
			caller := lane.Site
			lane.Site = site // stays set if take panics
			take(chunk)
			lane.Site = caller
		}
	})
}

// emitter returns the function that sends records down a lane.
func (n *node[T]) emitter(lane *engine.Lane) func([]T) {
	if n.emitters[lane.Index] == nil {
		takers := make([]func([]T), len(n.consumers))
		for i, start := range n.consumers {
			takers[i] = start(lane)
		}
		n.emitters[lane.Index] = func(records []T) {
			for chunk := range slices.Chunk(records, 2*chunkSize) {
				for _, take := range takers {
					take(chunk)
				}
			}
		}
	}
	return n.emitters[lane.Index]
}

// fuse adds an operator that works on a chunk at a time, on the lane that made
// the chunk. Apply appends its results to a buffer, and may emit that early.
func fuse[T, U any](in *node[T], site *engine.Site, apply func(out *output[U], chunk []T)) *node[U] {
	result := newNode[U](in.job, in.cadence)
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
}

func (n *node[T]) output(lane *engine.Lane) *output[T] { return &output[T]{emit: n.emitter(lane)} }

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

// A cadence says which batches a stream has records in.
type cadence struct {
	period time.Duration
	// length is that of the window that the stream comes from, if it does.
	length time.Duration
}

func (c cadence) windowed() bool { return c.length != 0 }

// fires reports whether the stream takes part in a batch. Windows wait for the
// batch that closes their last tick.
func (c cadence) fires(step *engine.Step) bool {
	return !c.windowed() || step.Flush || step.Stamp.Closes && c.time(step) == step.Stamp.Time
}

// time returns the time of the stream's next batch: the step's own, if the
// stream fires and is not being flushed.
func (c cadence) time(step *engine.Step) int64 {
	if !c.windowed() {
		return step.Stamp.Time
	}
	return window.Ceil(step.Stamp.Time, c.period)
}

// finishWith makes finish produce the node's records, in each of its batches.
func (n *node[T]) finishWith(site *engine.Site, finish func(*engine.Step)) {
	n.job.barrier(site, func(step *engine.Step) {
		if n.cadence.fires(step) {
			finish(step)
		}
	})
}

// finishShards is finishWith for work that is split by key.
func (n *node[T]) finishShards(site *engine.Site, finish func(step *engine.Step, shard int, out *output[T])) {
	n.finishWith(site, func(step *engine.Step) { n.eachShard(step, finish) })
}

func (n *node[T]) eachShard(step *engine.Step, work func(step *engine.Step, shard int, out *output[T])) {
	step.Parallel(n.job.shards(), func(lane *engine.Lane, shard int) {
		out := n.output(lane)
		work(step, shard, out)
		out.flush()
	})
}
