package stream

import (
	"time"

	"github.com/weirstream/weir/internal/engine"
)

// A Condition says in a word or two how a job is doing.
type Condition string

// The conditions.
const (
	Starting   Condition = "starting"
	Standby    Condition = "standby"   // another copy holds the lease
	Restoring  Condition = "restoring" // opening the checkpoint, and migrating it if need be
	KeepingUp  Condition = "keeping up"
	CatchingUp Condition = "catching up" // behind its input, whether or not it is gaining
	Blocked    Condition = "blocked"     // on a sink, a lookup, the store or another shard
	Ended      Condition = "ended"
)

// A Status is how a job is doing at one moment.
type Status struct {
	Job       string
	Interval  time.Duration
	Condition Condition
	// Done is the share of a restore or a catch-up that is behind it, and Left how
	// long a catch-up has to go. Left is zero if the lag is unknown or not shrinking.
	Done float64
	Left time.Duration
	// BlockedOn is what a blocked job has waited for since BlockedSince.
	BlockedOn    string
	BlockedSince time.Time
	// Err is the last failure of that, if it has answered, or why the job ended.
	Err        error
	Partitions []PartitionStatus
	// Watermark is the job's event time, or zero if it has none.
	Watermark time.Time
	// Members are the processes of a cluster. The rest is then of this one's shards.
	Members []Member
}

// A Member is one process of a cluster.
type Member struct {
	// Name is its host and process id. Self is set if it is this process.
	Name   string
	Self   bool
	Shards []int
}

// A PartitionStatus is how far the job has come in one partition.
type PartitionStatus struct {
	Source, Name string
	// Committed is the offset in the checkpoint, and Position the one read up to.
	Committed, Position int64
	// End is where the source last saw the partition end, which for Kafka is the
	// high watermark, or Position if that is further. Lag is how far it is past
	// Committed, so it grows while the job is blocked, until the job stops reading.
	End, Lag int64
	// Mark is the event time that the partition has reached, or zero. Holds is
	// set if the watermark is waiting for it.
	Mark  time.Time
	Holds bool
}

// Status returns how the job is doing. Any goroutine may call it at any time.
func (j *Job) Status() Status {
	v := j.board.View()
	s := Status{Job: j.config.Name, Interval: j.config.Interval, Condition: Condition(v.Phase), Done: v.Done, Left: v.Left, Err: v.Err, Watermark: timeOrZero(v.Watermark)}
	switch {
	case v.Blocked != nil:
		s.Condition, s.BlockedOn, s.BlockedSince, s.Err = Blocked, v.Blocked.On, v.Blocked.Since, v.Blocked.Err
	case v.Behind:
		s.Condition = CatchingUp
	case v.Phase == engine.Running:
		s.Condition = KeepingUp
	}
	for _, p := range v.Partitions {
		end := max(p.End, p.Position)
		s.Partitions = append(s.Partitions, PartitionStatus{p.Source, p.Name, p.Committed, p.Position, end, max(end-p.Committed, 0), timeOrZero(p.EventTime), p.Holds})
	}
	return s
}
