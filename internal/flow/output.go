package flow

import (
	"slices"

	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
)

// Of is a node whose records are of type T.
type Of[T any] struct{ Node *Node }

// Pair has the underlying type of stream.Pair, so a node of one is a node of the other.
type Pair[K, V any] = struct {
	Key   K `json:"key"`
	Value V `json:"value"`
}

// A Stamped record has its event time with it. Field names are part of the format.
type Stamped[T any] struct {
	At     int64
	Record T
}

// StageOutput is [Node.StageOutput] for results of type T.
func StageOutput[T any](in *Node, site *worker.Site) Of[T] {
	return Of[T]{in.StageOutput(site, erased.TypeOf[T]())}
}

// An Output gathers records into chunks. Those that are appended to Records go
// with the next Flush.
type Output[T any] struct {
	Records []T
	Lane    *worker.Lane // nil unless the output leads to a node
	port    port
}

// NewOutput returns an output that leads to a node's consumers.
func NewOutput[T any](to Of[T], lane *worker.Lane) *Output[T] {
	return &Output[T]{Lane: lane, port: port{emit: to.Node.Emitter(lane)}}
}

// OutputTo returns an output that leads to a function.
func OutputTo[T any](consume func([]T)) *Output[T] {
	return &Output[T]{port: port{emit: func(chunk erased.Slice) { consume(erased.As[T](chunk)) }}}
}

// Add appends a record, and flushes a chunk that is full.
func (o *Output[T]) Add(record T) {
	o.Records = append(o.Records, record)
	if len(o.Records) >= ChunkSize {
		o.Flush()
	}
}

// Flush sends the records on.
func (o *Output[T]) Flush() {
	o.port.send(o.Lane, erased.Of(o.Records))
	o.Records = o.Records[:0]
}

// SetTime gives an event time to the records that are added from now on. An output
// that is never given one leaves the lane's times as they are.
func SetTime[T any](o *Output[T], at int64) { o.port.setTime(len(o.Records), at) }

// Resize makes an empty output hold n records, for the caller to set.
func Resize[T any](o *Output[T], n int) []T {
	o.Records = slices.Grow(o.Records, n)[:n]
	return o.Records
}

// A port is the part of an output that does not depend on its type.
type port struct {
	emit Consumer
	// times are those of the first records, and now is that of the rest.
	times    []int64
	now      int64
	hasTimes bool
}

func (p *port) setTime(records int, at int64) {
	for len(p.times) < records {
		p.times = append(p.times, p.now)
	}
	p.now, p.hasTimes = at, true
}

func (p *port) send(lane *worker.Lane, records erased.Slice) {
	if p.hasTimes {
		p.setTime(records.Len(), p.now)
		lane.Times, p.times = p.times, p.times[:0]
	}
	p.emit(records)
}

// EachStripe calls work for every stripe in parallel, with an output to a node.
func EachStripe[T any](step *engine.Step, to Of[T], work func(stripe int, out *Output[T])) {
	step.Parallel(to.Node.Graph.Stripes(), func(lane *worker.Lane, stripe int) {
		out := NewOutput(to, lane)
		work(stripe, out)
		out.Flush()
	})
}

// MapAll emits f of each record, in order and using every worker.
func MapAll[T, U any](step *engine.Step, to Of[U], records []T, times []int64, f func(T) U) {
	to.Node.EachChunk(step, len(records), times, func(lane *worker.Lane) func(from, until int) {
		out := NewOutput(to, lane)
		return func(from, until int) {
			results := Resize(out, until-from)
			for i, record := range records[from:until] {
				results[i] = f(record)
			}
			out.Flush()
		}
	})
}
