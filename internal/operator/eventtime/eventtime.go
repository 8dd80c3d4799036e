// Package eventtime gives records their event times, and sets aside those that are
// late. The engine works out the watermark from what it observes.
package eventtime

import (
	"math"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine/watermark"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
)

// Assign returns a node of the timely records, and one of the rest.
func Assign[T any](in flow.Of[T], site *worker.Site, timeOf func(T) time.Time, settings watermark.Assigner) (timely, late flow.Of[T]) {
	timely.Node, late.Node = assign(in.Node, site, settings, func(chunk erased.Slice, times []int64) (earliest, newest int64) {
		earliest = math.MaxInt64
		for i, record := range erased.As[T](chunk) {
			at := nanos(timeOf(record))
			times[i], earliest, newest = at, min(earliest, at), max(newest, at)
		}
		return earliest, newest
	})
	return timely, late
}

// A timesFunc sets the time of each of a chunk's records, and returns their range.
type timesFunc func(chunk erased.Slice, times []int64) (earliest, newest int64)

func assign(in *flow.Node, site *worker.Site, settings watermark.Assigner, timesOf timesFunc) (timely, late *flow.Node) {
	g := in.Graph
	if settings.Lateness < 0 || settings.Lateness > flow.FarFuture {
		g.Refusef(site, "the lateness %v is out of range; try 5*time.Second", settings.Lateness)
	}
	if in.Sources == nil {
		g.Refusef(site, "it must know each record's partition, so put it before %v, which gathers a batch", in.Origin)
	} else if in.Timing.Domain != flow.BatchTime {
		g.Refusef(site, "the stream is already on event time; use it once")
	}
	settings.Name, settings.Sources = site.Name, in.Sources
	index := len(g.Plan.Assigners)
	g.Plan.Assigners = append(g.Plan.Assigners, settings)

	timely, late = in.FusedOutput(site, in.Type), in.FusedOutput(site, in.Type)
	timely.Timing.Domain, timely.Timed = flow.RecordTime, true
	late.Outlet = "late"
	in.Consume(site, func(lane *worker.Lane) flow.Consumer {
		return (&assigner{timesOf: timesOf, lane: lane, seen: &lane.Seen[index], timely: timely.Emitter(lane), late: late.Emitter(lane)}).consume
	})
	late.NeedConsumer("its late records would be lost unseen; write or count them")
	return timely, late
}

// An assigner is the operator on one lane.
type assigner struct {
	timesOf      timesFunc
	lane         *worker.Lane
	seen         *watermark.Observation
	timely, late flow.Consumer

	times          []int64
	kept, setAside []int32
	part           erased.Slice
}

func (a *assigner) consume(chunk erased.Slice) {
	a.times = slices.Grow(a.times[:0], chunk.Len())[:chunk.Len()]
	earliest, newest := a.timesOf(chunk, a.times)
	if bounds := a.lane.Bounds; earliest < bounds.Floor || newest > bounds.Horizon {
		a.split(chunk)
		return
	}
	a.observe(a.times, newest)
	a.lane.Times = a.times
	a.timely(chunk)
}

// split is for a chunk of which some records must be set aside.
func (a *assigner) split(chunk erased.Slice) {
	bounds := a.lane.Bounds
	a.kept, a.setAside = a.kept[:0], a.setAside[:0]
	for i, at := range a.times {
		if 0 <= at && at <= bounds.Horizon {
			a.observe(a.times[i:i+1], at)
		}
		if bounds.Floor <= at && at <= bounds.Horizon {
			a.times[len(a.kept)] = at
			a.kept = append(a.kept, int32(i))
		} else {
			a.setAside = append(a.setAside, int32(i))
		}
	}
	a.lane.Late += len(a.setAside)
	a.lane.Times = a.times[:len(a.kept)]
	a.timely(a.pick(chunk, a.kept))
	a.late(a.pick(chunk, a.setAside))
}

func (a *assigner) pick(chunk erased.Slice, indexes []int32) erased.Slice {
	a.part = a.part.Sub(0, 0).Pick(chunk, indexes)
	return a.part
}

func (a *assigner) observe(times []int64, newest int64) {
	seen := watermark.Observation{Count: len(times), Newest: newest}
	n := min(len(times), len(seen.Recent))
	copy(seen.Recent[len(seen.Recent)-n:], times[len(times)-n:])
	*a.seen = a.seen.Merge(seen)
}

// nanos is UnixNano, but negative for a time that it cannot hold.
func nanos(t time.Time) int64 {
	if uint64(t.Unix()) > flow.FarFuture/uint64(time.Second) {
		return -1
	}
	return t.UnixNano()
}
