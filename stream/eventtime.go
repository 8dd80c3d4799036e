package stream

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/watermark"
)

// Waiting says how long event time waits for records.
type Waiting struct {
	// Lateness is how far a record's time may be behind the newest that came
	// before it in its partition. One that is further behind may be late, even if
	// its window is still open. Results wait that long too. The default is none.
	Lateness time.Duration

	// Idle is how long a partition that has nothing to read holds back the time of
	// the others: 30 seconds by default, and for ever if it is negative.
	Idle time.Duration

	// FollowClock lets time go on at the pace of the clock once every partition is
	// idle, so that the last window closes and timers fire in a silence. What a
	// stalled producer sends afterwards is then late. It needs to be set for every
	// EventTime of the job.
	FollowClock bool
}

// EventTime puts a stream on the time in its records. The windows, timers and
// TTLs that follow then give the same results whenever the records are read.
//
// A record is set aside, to the second stream, if the job's watermark has passed
// its time, or if that time is before 1970 or an hour ahead of the clock. That
// stream must have a consumer. The checkpoint keeps each partition's time under
// name. Only operators that work on each record may come before this one.
func (s Stream[T]) EventTime[N ~string](name N, timeOf func(T) time.Time, wait Waiting) (timely, late Stream[T]) {
	in, job := s.node, s.node.job
	site := job.namedSite("EventTime", string(name))
	if wait.Lateness < 0 || wait.Lateness > farFuture {
		job.report(site, fmt.Errorf("the lateness %v is out of range; try 5*time.Second", wait.Lateness))
	}
	if in.sources == nil {
		job.report(site, fmt.Errorf("it must know each record's partition, so put it before %v, which gathers a batch", in.origin))
	} else if in.cadence.clock != batchClock {
		job.report(site, errors.New("the stream is already on event time; use it once"))
	}
	clock := len(job.graph.Clocks)
	job.graph.Clocks = append(job.graph.Clocks, watermark.Clock{Name: site.Name, Sources: in.sources, Lateness: wait.Lateness, Idle: cmp.Or(wait.Idle, 30*time.Second), Drifts: wait.FollowClock})

	kept, aside := follow[T](in, site), follow[T](in, site)
	kept.cadence.clock, kept.timed, aside.outlet = recordClock, true, "late"
	in.consume(site, func(lane *engine.Lane) func([]T) {
		sorter := &timeSorter[T]{timeOf: timeOf, lane: lane, seen: &lane.Seen[clock], kept: kept.timedOutput(lane), aside: aside.output(lane)}
		return sorter.sort
	})
	aside.needConsumer(site, "its late records would be lost unseen; write or count them")
	return Stream[T]{kept}, Stream[T]{aside}
}

// A timeSorter tells one lane's timely records from the rest.
type timeSorter[T any] struct {
	timeOf func(T) time.Time
	lane   *engine.Lane
	seen   *watermark.Sighting
	kept   *timedOutput[T]
	aside  *output[T]
	times  []int64
}

func (s *timeSorter[T]) sort(chunk []T) {
	s.times = slices.Grow(s.times[:0], len(chunk))
	times, bounds := s.times[:len(chunk)], s.lane.Bounds
	earliest, newest := int64(math.MaxInt64), int64(0)
	for i := range chunk {
		at := nanos(s.timeOf(chunk[i]))
		times[i], earliest, newest = at, min(earliest, at), max(newest, at)
	}
	if earliest < bounds.Floor || newest > bounds.Horizon {
		s.sift(chunk, times)
		return
	}
	s.see(times, newest)
	s.lane.Times = times
	s.kept.emit(chunk)
}

// sift is for a chunk of which some records must be set aside.
func (s *timeSorter[T]) sift(chunk []T, times []int64) {
	bounds := s.lane.Bounds
	for i, at := range times {
		if 0 <= at && at <= bounds.Horizon {
			s.see(times[i:i+1], at)
		}
		if bounds.Floor <= at && at <= bounds.Horizon {
			s.kept.add(chunk[i], at)
		} else {
			s.lane.Late++
			s.aside.add(chunk[i])
		}
	}
	s.kept.flush()
	s.aside.flush()
}

func (s *timeSorter[T]) see(times []int64, newest int64) {
	seen := watermark.Sighting{Count: len(times), Newest: newest}
	n := min(len(times), len(seen.Recent))
	copy(seen.Recent[len(seen.Recent)-n:], times[len(times)-n:])
	*s.seen = s.seen.Merge(seen)
}

// nanos is UnixNano, but negative for a time that it cannot hold.
func nanos(t time.Time) int64 {
	if uint64(t.Unix()) > farFuture/uint64(time.Second) {
		return -1
	}
	return t.UnixNano()
}
