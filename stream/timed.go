package stream

import (
	"errors"

	"github.com/weirstream/weir/internal/engine"
)

// A timed node sends each chunk with its records' event times, in Lane.Times.
// The operators that work on each record pass those on, and others lose them.

// A stamped record has its event time with it. Field names are part of the format.
type stamped[T any] struct {
	At     int64
	Record T
}

// A timedOutput gathers single records, and their times, into chunks.
type timedOutput[T any] struct {
	lane    *engine.Lane
	emit    func([]T)
	records []T
	times   []int64
}

func (n *node[T]) timedOutput(lane *engine.Lane) *timedOutput[T] {
	return &timedOutput[T]{lane: lane, emit: n.emitter(lane)}
}

func (o *timedOutput[T]) add(record T, at int64) {
	if o.records, o.times = append(o.records, record), append(o.times, at); len(o.records) >= chunkSize {
		o.flush()
	}
}

func (o *timedOutput[T]) flush() {
	o.lane.Times = o.times
	o.emit(o.records)
	o.records, o.times = o.records[:0], o.times[:0]
}

// byInstant gives apply the records of one time at once, so that its results
// can take that time, and gathers those into whole chunks again.
func byInstant[T, U any](lane *engine.Lane, result *node[U], apply func(*output[U], []T)) func([]T) {
	var now int64
	timed := result.timedOutput(lane)
	out := &output[U]{lane: lane, emit: func(results []U) {
		for _, record := range results {
			timed.add(record, now)
		}
	}}
	return func(chunk []T) {
		for times := lane.Times; len(chunk) > 0; {
			n := 1
			for now = times[0]; n < len(chunk) && times[n] == now; {
				n++
			}
			apply(out, chunk[:n])
			out.flush()
			chunk, times = chunk[n:], times[n:]
		}
		timed.flush()
	}
}

// stamp replaces each record of a timed node with f of it and its time.
func stamp[T, U any](in *node[T], site *engine.Site, f func(T, int64) U) *node[U] {
	return fuseEach(in, site, func(out *output[U], chunk []T) {
		results, times := out.resize(len(chunk)), out.lane.Times[:len(chunk)]
		for i, record := range chunk {
			results[i] = f(record, times[i])
		}
	})
}

// collectTimes returns a buffer of the times of a node's records, if it is timed.
func collectTimes[T any](in *node[T], site *engine.Site) buffer[int64] {
	if !in.timed {
		return make(buffer[int64], in.job.lanes())
	}
	return collect(stamp(in, site, func(_ T, at int64) int64 { return at }), site)
}

// checkTimes reports a node that is on event time and has lost its records' times.
func (n *node[T]) checkTimes(site *engine.Site) {
	if n.cadence.clock == recordClock && !n.timed {
		n.job.report(site, errors.New("its records have lost their event times, in an operator that gathers a batch or in a union with a stream that has none; "+
			"put that after this one"))
	}
}

// needTimes reports a node whose records have no event times.
func (n *node[T]) needTimes(site *engine.Site) {
	if n.checkTimes(site); n.cadence.clock != recordClock {
		n.job.report(site, errors.New("it needs each record's time; put EventTime before it, and no window"))
	}
}
