package stream

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/watermark"
)

// Waiting says how long event time waits for records.
type Waiting struct {
	// Lateness is how far a record's time may be behind the newest that came
	// before it in its partition. Results wait that long too.
	Lateness time.Duration

	// Idle is how long a partition that has nothing to read holds time back: 30
	// seconds by default, and for ever if it is negative. Once every partition
	// is idle, time goes on at the pace of the clock.
	Idle time.Duration
}

// EventTime puts a stream on the time in its records. The windows, timers and
// TTLs that follow then give the same results whenever the records are read.
//
// A record is set aside, to the second stream, if the job's watermark has passed
// its time, or if that time is before 1970 or an hour ahead of the clock. That
// stream must have a consumer. The checkpoint keeps each partition's time under
// name. Only operators that work on each record may come before this one.
func (s Stream[T]) EventTime(name string, timeOf func(T) time.Time, wait Waiting) (timely, late Stream[T]) {
	in, job := s.node, s.node.job
	site := job.namedSite("EventTime", name)
	if wait.Lateness < 0 || wait.Lateness > farFuture {
		job.report(site, fmt.Errorf("the lateness %v is out of range; try 5*time.Second", wait.Lateness))
	}
	if in.sources == nil || in.cadence.clock != batchClock {
		job.report(site, errors.New("it must know each record's partition, so put it before any operator that gathers a batch, and use it once"))
	}
	clock := len(job.graph.Clocks)
	job.graph.Clocks = append(job.graph.Clocks, watermark.Clock{Name: name, Sources: in.sources, Lateness: wait.Lateness, Idle: cmp.Or(wait.Idle, 30*time.Second)})

	kept, aside := follow[T](in, site), follow[T](in, site)
	kept.cadence.clock, kept.timed, aside.outlet = recordClock, true, "late"
	in.consume(site, func(lane *engine.Lane) func([]T) {
		sorter := timeSorter[T]{timeOf, lane, &lane.Seen[clock], kept.timedOutput(lane), aside.output(lane)}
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
}

func (s timeSorter[T]) sort(chunk []T) {
	bounds, seen := s.lane.Bounds, *s.seen
	for _, record := range chunk {
		at := nanos(s.timeOf(record))
		if 0 <= at && at <= bounds.Horizon {
			seen.Count, seen.Newest = seen.Count+1, max(seen.Newest, at)
			seen.Recent = [3]int64{seen.Recent[1], seen.Recent[2], at}
		}
		if bounds.Floor <= at && at <= bounds.Horizon {
			s.kept.add(record, at)
		} else {
			s.lane.Late++
			s.aside.add(record)
		}
	}
	*s.seen = seen
	s.kept.flush()
	s.aside.flush()
}

// nanos is UnixNano, but negative for a time that it cannot hold.
func nanos(t time.Time) int64 {
	if uint64(t.Unix()) > farFuture/uint64(time.Second) {
		return -1
	}
	return t.UnixNano()
}
