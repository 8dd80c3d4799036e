package stream

import (
	"cmp"
	"time"

	"github.com/weirstream/weir/internal/engine/watermark"
	"github.com/weirstream/weir/internal/operator/eventtime"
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
	timely.out, late.out = eventtime.Assign(s.out, named(s, "EventTime", string(name)), timeOf, wait.assigner())
	return timely, late
}

// EventTime is [Stream.EventTime] for pairs.
func (s Keyed[K, V]) EventTime[N ~string](name N, timeOf func(Pair[K, V]) time.Time, wait Waiting) (timely, late Keyed[K, V]) {
	timely.Stream, late.Stream = s.Stream.EventTime(string(name), timeOf, wait)
	return timely, late
}

func (w Waiting) assigner() watermark.Assigner {
	return watermark.Assigner{Lateness: w.Lateness, Idle: cmp.Or(w.Idle, 30*time.Second), Drifts: w.FollowClock}
}
