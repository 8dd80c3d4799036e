package keyed

import (
	"maps"
	"reflect"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/stored"
)

// A waitingRoom holds stamped records until the watermark passes them, and then gives
// them out in order of time. Its log has those that outlast their batch, tagged by second.
type waitingRoom struct {
	log     *stored.Log
	timesOf func(records erased.Slice) []int64
	input   *flow.Buffer
	// passing has, by tag, the batch's records that need not wait.
	passing map[int64][]erased.Slice
}

// newWaitingRoom is given the type of the pairs as the user knows it. A value may hold
// such pairs in turn, and the stored schema says so only if the types are identical.
func newWaitingRoom(in *flow.Node, pairs erased.Type, of *worker.Site, timesOf func(erased.Slice) []int64) *waitingRoom {
	g, site := in.Graph, in.Graph.NamedSite(of.Operator, of.Name+checkpoint.Waiting)
	c, err := codec.Of(reflect.StructOf([]reflect.StructField{{Name: "At", Type: reflect.TypeFor[int64]()}, {Name: "Record", Type: pairs.Reflect()}}))
	stored.Check(g, of, err)
	log := stored.NewLog(g, site, checkpoint.Layout{Kind: checkpoint.WaitingRoom, EventTime: true}, in.Type, c)
	log.Of, log.BytesWaiting = of, log.Bytes
	r := &waitingRoom{log: log, timesOf: timesOf, input: in.Collect(of)}
	g.Plan.States = append(g.Plan.States, &log.State.State)
	g.AddStage(site, func(step *engine.Step) {
		if in.Timing.Fires(step) {
			r.admit(step)
		}
	})
	return r
}

// admit takes a batch's records, and logs those that must wait for a later batch.
func (r *waitingRoom) admit(step *engine.Step) {
	staying := map[int64][]erased.Slice{}
	r.passing = map[int64][]erased.Slice{}
	type place struct {
		tag   int64
		stays bool
	}
	placeOf := func(at *int64) place { return place{checkpoint.WaitingTag(*at), *at >= step.Watermark} }
	r.input.Drain(step, func(records erased.Slice) {
		times := r.timesOf(records)
		for from, until := range flow.Runs(times, placeOf) {
			if p := placeOf(&times[from]); p.stays {
				staying[p.tag] = appendInParts(staying[p.tag], records.Sub(from, until))
			} else {
				r.passing[p.tag] = appendInParts(r.passing[p.tag], records.Sub(from, until))
			}
		}
	})
	var parts []stored.Part
	for _, tag := range slices.Sorted(maps.Keys(staying)) {
		for _, records := range staying[tag] {
			parts = append(parts, stored.Part{Tag: tag, Records: records})
			r.log.Memo.Keys += records.Len()
		}
	}
	r.log.Append(step, parts)
}

// appendInParts starts a new part now and then, so that a crowded second is not copied as it grows.
func appendInParts(parts []erased.Slice, records erased.Slice) []erased.Slice {
	if len(parts) == 0 || parts[len(parts)-1].Len() >= flow.TaskSize {
		parts = append(parts, erased.Slice{})
	}
	parts[len(parts)-1] = parts[len(parts)-1].Append(records)
	return parts
}

// A second is the records of one tag that are being released.
type second struct {
	tag   int64
	parts []erased.Slice
}

// release is the room's [releaser].
func (r *waitingRoom) release(step *engine.Step, take func(erased.Slice, int64)) {
	until := step.Watermark
	if step.Kind.Flushes() {
		until = flow.FarFuture
	}
	n, _ := slices.BinarySearch(r.log.Tags, checkpoint.WaitingTag(until-1)+1)
	if until == step.Floor { // The log has nothing more to give.
		n = 0
	}
	tags := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(r.log.Tags[:n]), maps.Keys(r.passing)))))
	var seconds []second
	bytes := 0
	for _, tag := range tags {
		if bytes > 4*step.PieceBytes() {
			take(r.sort(step, seconds, until), seconds[len(seconds)-1].tag)
			seconds, bytes = nil, 0
		}
		s := second{tag: tag}
		step.Serial(func(lane *worker.Lane) {
			lane.Fail(r.log.Read(step.Context, tag, func(records erased.Slice) {
				s.parts = append(s.parts, records)
				bytes += records.Weigh()
			}))
		})
		seconds = append(seconds, s)
	}
	take(r.sort(step, seconds, until), 0)
	r.passing = nil
	r.log.Expire(until)
	if len(r.log.Tags) == 0 || r.log.Memo.Keys < 0 { // An edit may have left the count wrong.
		r.log.Memo.Keys = 0
	}
}

// sort returns the records of some seconds that are before a time, in order. It leaves out those
// that an earlier batch gave out, and that the log still had.
func (r *waitingRoom) sort(step *engine.Step, seconds []second, until int64) erased.Slice {
	due, later := make([]erased.Slice, len(seconds)), erased.Slice{}
	step.Parallel(len(seconds), func(_ *worker.Lane, i int) {
		all := erased.Concat(slices.Concat(seconds[i].parts, r.passing[seconds[i].tag]))
		times := r.timesOf(all)
		all = sortBy(times, all)
		from, _ := slices.BinarySearch(times, step.Floor)
		end, _ := slices.BinarySearch(times, until)
		due[i] = all.Sub(from, end)
		if seconds[i].tag > until { // Only the last second can be such.
			later = all.Sub(end, len(times))
		}
	})
	for i, s := range seconds {
		r.log.Memo.Keys -= due[i].Len()
		for _, passing := range r.passing[s.tag] {
			r.log.Memo.Keys += passing.Len()
		}
		if s.tag > until && len(s.parts) > 0 {
			r.log.Keep(s.tag, later)
		}
	}
	return erased.Concat(due)
}
