package watermark

import (
	"math"
	"time"

	"github.com/weirstream/weir/internal/engine/progress"
)

// A track is what an assigner knows of one partition.
type track struct {
	// time is the event time that the partition has reached.
	time int64
	// suspect is the time of a last record that may be an outlier. It counts once
	// the next record confirms it, or once the partition goes idle.
	suspect int64
	// reached is about the time of its latest record, even in the round that is filling.
	reached int64
	seen    Observation
	// hadRecords says that it had some in this round, and everHadRecords in this run.
	hadRecords, everHadRecords bool
	idle, finished             bool

	// quiet is how long it has had nothing new, as of counted.
	quiet   time.Duration
	counted time.Time
	reports int
	end     int64 // when its records last broke the quiet
}

// One record by itself may move its partition this far, unless it is further
// ahead of the clock than skew explains.
const (
	believableLeap = time.Hour
	believableSkew = time.Minute
)

// observe moves the partition's time to the round's newest time, unless the records around
// it make that look like an outlier.
func (p *track) observe(round Observation, lateness time.Duration, now time.Time) {
	believable := func(t, level int64) bool {
		return t-level <= int64(believableLeap) && t <= now.Add(believableSkew).UnixNano()
	}
	p.seen.Block, p.suspect, p.hadRecords, p.everHadRecords = 0, 0, true, true
	p.seen = p.seen.Merge(round)
	level, isLast := p.seen.level(), round.Newest == round.Recent[2]
	switch leap := time.Duration(round.Newest - level); {
	case leap <= lateness, isLast && believable(round.Newest, level):
		level = round.Newest
	case isLast:
		p.suspect = round.Newest
	default:
		if last := round.Recent[2]; believable(last, level) {
			level = max(level, last)
		}
	}
	p.time = max(p.time, level)
}

// updateIdle decides whether a partition is idle: it has been quiet for long
// enough, and it is known, of late, to have nothing waiting.
func (t *Tracker) updateIdle(p *track, assigner Assigner, offsets progress.Offsets, at Snapshot) {
	reported := offsets.Reports > 0
	unheard := !reported && !offsets.Awaited && !at.Full // Only its silence can show that it is idle.
	if offsets.Reports != p.reports || unheard || offsets.Finished {
		if !p.counted.IsZero() {
			p.quiet += t.elapsed(at.Now, p.counted)
		}
		p.counted, p.reports = at.Now, offsets.Reports
	}
	// Records from a backlog that has not grown do not count as activity. A partition
	// that runs out while others still have a backlog therefore holds nothing up.
	if p.hadRecords && (!reported || offsets.End != p.end) {
		p.quiet, p.end = 0, offsets.End
	}
	caughtUp := offsets.Finished || at.Now.Sub(p.counted) <= t.longestGap && offsets.Lag() == 0 && (reported || unheard)
	// A finished partition may have more for the next run, so it is judged as a live
	// one would be, unless it had no records at all in this run.
	silent := p.quiet >= assigner.Idle || offsets.Finished && !p.everHadRecords
	p.idle = offsets.Finished && !t.resumes || assigner.Idle >= 0 && silent && caughtUp
	p.finished, p.hadRecords = offsets.Finished, false
	if p.idle && p.suspect <= at.Now.UnixNano() {
		p.time = max(p.time, p.suspect)
	}
	// A time in the future would keep the partition from holding the watermark until then.
	p.time = min(p.time, at.Now.UnixNano())
}

// Reach notes what the round that is filling has seen of a partition so far.
func (t *Tracker) Reach(key Key, seen Observation) { t.track(key).reached = seen.level() }

// leastLead is how far ahead a partition may always be. It is above the gaps
// that live partitions have before they are idle.
const leastLead = time.Minute

// reached returns how far the slowest partition has been read.
func (t *Tracker) reached() int64 {
	slowest := int64(math.MaxInt64)
	for _, p := range t.tracks {
		if !p.idle && !p.finished {
			slowest = min(slowest, p.reached)
		}
	}
	return slowest
}

// Ahead returns the partitions of a source that are far ahead of the slowest.
func (t *Tracker) Ahead(source string) map[string]bool {
	slowest := min(t.reached(), t.Elsewhere)
	ahead := map[string]bool{}
	for key, p := range t.tracks {
		if assigner := t.assigners[key.Assigner]; key.Source == source && p.reached-slowest > int64(max(leastLead, 2*assigner.Idle, assigner.Lateness)) {
			ahead[key.Name] = true
		}
	}
	for key, p := range t.tracks { // A partition that another assigner waits for must go on.
		if key.Source == source && !p.idle && p.reached == slowest {
			delete(ahead, key.Name)
		}
	}
	return ahead
}
