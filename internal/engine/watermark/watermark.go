// Package watermark works out a job's event time from what its partitions have
// shown. It has no clock and no lock. Times are nanoseconds since the Unix epoch.
package watermark

import (
	"math"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/engine/progress"
)

// An Assigner is one EventTime operator, which gives records their times.
type Assigner struct {
	Name    string
	Sources []string
	// Idle is negative if no partition is ever idle.
	Lateness, Idle time.Duration
	// Drifts lets time go on at the pace of the wall clock while all are idle.
	Drifts bool
}

// A Partition is one of a source's. Input with no position has the empty name.
type Partition struct{ Source, Name string }

// A Key is a partition as one assigner, given by its index, sees it.
type Key struct {
	Assigner int
	Partition
}

// An Observation sums up the times of some consecutive records of one partition.
type Observation struct {
	Count  int
	Newest int64
	// Recent has the last three times, the latest last, as far as there are any.
	Recent [3]int64
	// Block places the last record among the round's.
	Block int
}

// Merge returns the observation of the records of both.
func (s Observation) Merge(other Observation) Observation {
	if other.Block < s.Block {
		s, other = other, s
	}
	n := min(other.Count, len(other.Recent))
	copy(other.Recent[:], s.Recent[n:])
	other.Count, other.Newest = s.Count+other.Count, max(s.Newest, other.Newest)
	return other
}

// level returns a time that a single outlier cannot set: the median of the
// recent ones, or of two the earlier.
func (s Observation) level() int64 {
	recent := s.Recent[max(len(s.Recent)-s.Count, 0):]
	slices.Sort(recent)
	return recent[(len(recent)-1)/2]
}

// A Snapshot is what is known when a round is sealed.
type Snapshot struct {
	Now     time.Time
	Offsets map[string]map[string]progress.Offsets // by source and partition
	// Full says that sources may have been kept waiting.
	Full bool
}

// A Tracker follows the partitions from round to round.
type Tracker struct {
	// Watermark is the time before which no more records are expected.
	Watermark int64
	// Newest is the latest time that this run has seen.
	Newest int64
	// Holder is the partition that holds the watermark back, if one does.
	Holder Partition
	// Elsewhere is how far the slowest partition of any other shard has been read.
	Elsewhere int64

	assigners []Assigner
	// resumes says that a later run may go on from here.
	resumes bool
	tracks  map[Key]*track
	// longestGap is the most that the time between two reports counts towards
	// idleness, so that time in which the job could not look is not taken for silence.
	longestGap time.Duration
	// These are about the last seal: when it was, the event time of the slowest
	// partition, and whether every partition was idle.
	estimated time.Time
	slowest   int64
	quiet     bool
}

// New returns a tracker for a job that seals a round every interval.
func New(assigners []Assigner, interval time.Duration, resumes bool) *Tracker {
	return &Tracker{Elsewhere: math.MaxInt64, assigners: assigners, resumes: resumes, tracks: map[Key]*track{}, longestGap: 2 * max(interval, time.Second)}
}

func (t *Tracker) track(key Key) *track {
	if t.tracks[key] == nil {
		t.tracks[key] = &track{end: -1}
	}
	return t.tracks[key]
}

// Restore gives a partition the event time that an earlier run left it with.
func (t *Tracker) Restore(key Key, at int64) {
	p := t.track(key)
	p.time, p.reached, p.seen = at, at, Observation{Count: 1, Recent: [3]int64{2: at}}
}

// Times calls take with the time that each partition has reached.
func (t *Tracker) Times(take func(key Key, at int64)) {
	for key, p := range t.tracks {
		if p.time > 0 {
			take(key, p.time)
		}
	}
}

// Observe takes in all that a round has seen, and returns its latest time.
func (t *Tracker) Observe(seen map[Key]Observation, now time.Time) (newest int64) {
	for key, s := range seen {
		t.track(key).observe(s, t.assigners[key.Assigner].Lateness, now)
		newest = max(newest, s.Newest)
	}
	t.Newest = max(t.Newest, newest)
	return newest
}

// An Estimate is how far some partitions let the watermark go.
type Estimate struct {
	// Slowest is the earliest event time of a partition that is not idle, Fastest the
	// latest of any, and Limit the wall clock. Each has the lateness taken off.
	Slowest, Fastest, Limit int64
	// Drift is how long it is since the last seal, if all were idle at that.
	Drift time.Duration
	// Reached is how far the slowest has been read.
	Reached int64
	// Furthest is the latest event time of any partition.
	Furthest int64
}

// Merge returns the estimate of the partitions of both.
func (o Estimate) Merge(p Estimate) Estimate {
	return Estimate{
		Slowest: min(o.Slowest, p.Slowest), Fastest: max(o.Fastest, p.Fastest), Limit: min(o.Limit, p.Limit),
		Drift: min(o.Drift, p.Drift), Reached: min(o.Reached, p.Reached), Furthest: max(o.Furthest, p.Furthest),
	}
}

// Estimate returns the estimate of the tracker's partitions at a seal.
func (t *Tracker) Estimate(at Snapshot) Estimate {
	o := Estimate{Slowest: math.MaxInt64, Limit: at.Now.UnixNano()}
	t.Holder = Partition{}
	for key, p := range t.refresh(at) {
		lateness := int64(t.assigners[key.Assigner].Lateness)
		o.Fastest, o.Limit = max(o.Fastest, p.time-lateness), min(o.Limit, at.Now.UnixNano()-lateness)
		o.Furthest = max(o.Furthest, p.time)
		if !p.idle && p.time-lateness < o.Slowest {
			o.Slowest, t.Holder = p.time-lateness, key.Partition
		}
	}
	if t.quiet && t.drifts() {
		o.Drift = t.elapsed(at.Now, t.estimated)
	}
	o.Reached, t.estimated, t.slowest = t.reached(), at.Now, o.Slowest
	return o
}

func (t *Tracker) drifts() bool {
	return !slices.ContainsFunc(t.assigners, func(c Assigner) bool { return !c.Drifts })
}

// Stalled reports whether time has stopped because every partition is idle.
func (t *Tracker) Stalled() bool { return t.quiet && !t.drifts() && t.Watermark > 0 }

// Flush returns an estimate that takes the watermark past every record so far.
func (t *Tracker) Flush() Estimate {
	return Estimate{Slowest: t.Newest + 1, Limit: math.MaxInt64}
}

// Advance moves the watermark to the slowest partition that is not idle. If all
// are, it moves to the fastest, and from then on by the drift. It
// never comes closer to the clock than the lateness.
func (t *Tracker) Advance(o Estimate) {
	to := o.Slowest
	if to < t.slowest { // The slowest partition is another shard's.
		t.Holder = Partition{}
	}
	t.quiet = to == math.MaxInt64
	if t.quiet {
		to = max(o.Fastest, t.Watermark)
		if to > 0 {
			to += int64(o.Drift)
		}
	}
	t.Watermark = max(t.Watermark, min(to, o.Limit))
}

// refresh brings the tracks in line with the partitions that there are now.
func (t *Tracker) refresh(at Snapshot) map[Key]*track {
	current := make(map[Key]*track, len(t.tracks))
	for i, assigner := range t.assigners {
		for _, source := range assigner.Sources {
			for name, offsets := range at.Offsets[source] {
				key := Key{i, Partition{source, name}}
				current[key] = t.track(key)
				t.updateIdle(current[key], assigner, offsets, at)
			}
		}
	}
	t.tracks = current
	return current
}

func (t *Tracker) elapsed(now, since time.Time) time.Duration {
	return min(max(now.Sub(since), 0), t.longestGap)
}
