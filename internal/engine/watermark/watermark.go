// Package watermark works out a job's event time from what its partitions have
// shown. It has no clock and no lock. Times are nanoseconds since the Unix epoch.
package watermark

import (
	"math"
	"slices"
	"time"
)

// A Clock is one operator that reads the times of records.
type Clock struct {
	Name    string
	Sources []string
	// Idle is negative if no partition is ever idle.
	Lateness, Idle time.Duration
	// Drifts lets time go on at the pace of the wall clock while all are idle.
	Drifts bool
}

// A Partition is one of a source's. Input with no position has the empty name.
type Partition struct{ Source, Name string }

// A Key is a partition as one clock, given by its index, sees it.
type Key struct {
	Clock int
	Partition
}

// A Sighting is what a clock saw of a partition's times in a run of records.
type Sighting struct {
	Count  int
	Newest int64
	// Recent has the last three times, the latest last, as far as there are any.
	Recent [3]int64
	// Block places the last record among the round's.
	Block int
}

// Merge returns the sighting of both runs.
func (s Sighting) Merge(other Sighting) Sighting {
	if other.Block < s.Block {
		s, other = other, s
	}
	n := min(other.Count, len(other.Recent))
	copy(other.Recent[:], s.Recent[n:])
	other.Count, other.Newest = s.Count+other.Count, max(s.Newest, other.Newest)
	return other
}

// level returns a time that a single stray record cannot set: the median of the
// recent ones, or of two the earlier.
func (s Sighting) level() int64 {
	recent := s.Recent[max(len(s.Recent)-s.Count, 0):]
	slices.Sort(recent)
	return recent[(len(recent)-1)/2]
}

// A Front is how far a partition has been read.
type Front struct {
	Committed, Position, End int64
	// Reports counts the times that the source has given End, and FirstEnd is the first.
	Reports  int
	FirstEnd int64
	// Finished says that the partition will have no more in this run, and Awaited
	// that the source will give End, but has not yet been able to.
	Finished, Awaited bool
}

// Lag returns how much is known to be waiting.
func (f Front) Lag() int64 { return max(f.End-f.Position, 0) }

// A Seal is what is known when a round is sealed.
type Seal struct {
	Now    time.Time
	Fronts map[string]map[string]Front // by source and partition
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

	clocks []Clock
	// resumes says that a later run may go on from here.
	resumes bool
	tracks  map[Key]*track
	// credit is the most that one gap between observations counts for, so that
	// time in which the job could not look is never taken for silence.
	credit time.Duration
	// These are the time and the slowest mark of the last seal, and whether every
	// partition was idle at it.
	surveyed time.Time
	slowest  int64
	quiet    bool
}

// New returns a tracker for a job that seals a round every interval.
func New(clocks []Clock, interval time.Duration, resumes bool) *Tracker {
	return &Tracker{Elsewhere: math.MaxInt64, clocks: clocks, resumes: resumes, tracks: map[Key]*track{}, credit: 2 * max(interval, time.Second)}
}

func (t *Tracker) track(key Key) *track {
	if t.tracks[key] == nil {
		t.tracks[key] = &track{end: -1}
	}
	return t.tracks[key]
}

// Restore gives a partition the mark that an earlier run left it with.
func (t *Tracker) Restore(key Key, mark int64) {
	p := t.track(key)
	p.mark, p.reached, p.seen = mark, mark, Sighting{Count: 1, Recent: [3]int64{2: mark}}
}

// Marks calls take with the time that each partition has reached.
func (t *Tracker) Marks(take func(key Key, mark int64)) {
	for key, p := range t.tracks {
		if p.mark > 0 {
			take(key, p.mark)
		}
	}
}

// Observe takes in all that a round has seen, and returns its latest time.
func (t *Tracker) Observe(seen map[Key]Sighting, now time.Time) (newest int64) {
	for key, s := range seen {
		t.track(key).observe(s, t.clocks[key.Clock].Lateness, now)
		newest = max(newest, s.Newest)
	}
	t.Newest = max(t.Newest, newest)
	return newest
}

// An Outlook is how far some partitions let the watermark go.
type Outlook struct {
	// Slowest is the least mark of one that is not idle, and Fastest the greatest
	// of any, each less the lateness. Limit is the clock, less the lateness.
	Slowest, Fastest, Limit int64
	// Drift is how long it is since the last seal, if all were idle at that.
	Drift time.Duration
	// Reached is how far the slowest has been read.
	Reached int64
	// Furthest is the greatest mark.
	Furthest int64
}

// Merge returns the outlook of the partitions of both.
func (o Outlook) Merge(p Outlook) Outlook {
	return Outlook{
		Slowest: min(o.Slowest, p.Slowest), Fastest: max(o.Fastest, p.Fastest), Limit: min(o.Limit, p.Limit),
		Drift: min(o.Drift, p.Drift), Reached: min(o.Reached, p.Reached), Furthest: max(o.Furthest, p.Furthest),
	}
}

// Survey returns the outlook of the tracker's partitions at a seal.
func (t *Tracker) Survey(seal Seal) Outlook {
	o := Outlook{Slowest: math.MaxInt64, Limit: seal.Now.UnixNano()}
	t.Holder = Partition{}
	for key, p := range t.survey(seal) {
		lateness := int64(t.clocks[key.Clock].Lateness)
		o.Fastest, o.Limit = max(o.Fastest, p.mark-lateness), min(o.Limit, seal.Now.UnixNano()-lateness)
		o.Furthest = max(o.Furthest, p.mark)
		if !p.idle && p.mark-lateness < o.Slowest {
			o.Slowest, t.Holder = p.mark-lateness, key.Partition
		}
	}
	if t.quiet && t.drifts() {
		o.Drift = t.credited(seal.Now, t.surveyed)
	}
	o.Reached, t.surveyed, t.slowest = t.reached(), seal.Now, o.Slowest
	return o
}

func (t *Tracker) drifts() bool {
	return !slices.ContainsFunc(t.clocks, func(c Clock) bool { return !c.Drifts })
}

// Stalled reports whether time has stopped because every partition is idle.
func (t *Tracker) Stalled() bool { return t.quiet && !t.drifts() && t.Watermark > 0 }

// Flush returns an outlook that takes the watermark past every record so far.
func (t *Tracker) Flush() Outlook {
	return Outlook{Slowest: t.Newest + 1, Limit: math.MaxInt64}
}

// Advance moves the watermark to the slowest partition that is not idle. If all
// are, it moves to the fastest, and from then on by the drift. It
// never comes closer to the clock than the lateness.
func (t *Tracker) Advance(o Outlook) {
	to := o.Slowest
	if to < t.slowest { // that is another shard's
		t.Holder = Partition{}
	}
	if t.quiet = to == math.MaxInt64; t.quiet {
		if to = max(o.Fastest, t.Watermark); to > 0 {
			to += int64(o.Drift)
		}
	}
	t.Watermark = max(t.Watermark, min(to, o.Limit))
}

// survey brings the tracks in line with the partitions that there are now.
func (t *Tracker) survey(seal Seal) map[Key]*track {
	current := make(map[Key]*track, len(t.tracks))
	for i, clock := range t.clocks {
		for _, source := range clock.Sources {
			for name, front := range seal.Fronts[source] {
				key := Key{i, Partition{source, name}}
				current[key] = t.track(key)
				t.listen(current[key], clock, front, seal)
			}
		}
	}
	t.tracks = current
	return current
}

func (t *Tracker) credited(now, since time.Time) time.Duration {
	return min(max(now.Sub(since), 0), t.credit)
}
