package watermark

import (
	"math"
	"time"
)

// A track is what a clock knows of one partition.
type track struct {
	mark int64
	// claimed is the time of a last record that leapt too far to be believed,
	// until the next bears it out or the partition goes idle.
	claimed int64
	// reached is about the time of its latest record, even in the round that is filling.
	reached int64
	seen    Sighting
	// spoke says that it had records in this round, and hasSpoken in this run.
	spoke, hasSpoken bool
	idle, finished   bool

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

// observe moves the mark to the round's newest time, unless the records around
// it make that look like a stray.
func (p *track) observe(round Sighting, lateness time.Duration, now time.Time) {
	believable := func(at, level int64) bool {
		return at-level <= int64(believableLeap) && at <= now.Add(believableSkew).UnixNano()
	}
	p.seen.Block, p.claimed, p.spoke, p.hasSpoken = 0, 0, true, true
	p.seen = p.seen.Merge(round)
	level, isLast := p.seen.level(), round.Newest == round.Recent[2]
	switch leap := time.Duration(round.Newest - level); {
	case leap <= lateness, isLast && believable(round.Newest, level):
		level = round.Newest
	case isLast:
		p.claimed = round.Newest
	default:
		if last := round.Recent[2]; believable(last, level) {
			level = max(level, last)
		}
	}
	p.mark = max(p.mark, level)
}

// listen decides whether a partition is idle: it has been quiet for long
// enough, and it is known, of late, to have nothing waiting.
func (t *Tracker) listen(p *track, clock Clock, front Front, seal Seal) {
	reported := front.Reports > 0
	unheard := !reported && !front.Awaited && !seal.Full // so only its silence can tell
	if front.Reports != p.reports || unheard || front.Finished {
		if !p.counted.IsZero() {
			p.quiet += t.credited(seal.Now, p.counted)
		}
		p.counted, p.reports = seal.Now, front.Reports
	}
	// Records of a backlog that has not grown are no news, so a partition that
	// runs out in the middle of one holds nothing up.
	if p.spoke && (!reported || front.End != p.end) {
		p.quiet, p.end = 0, front.End
	}
	caughtUp := front.Finished || seal.Now.Sub(p.counted) <= t.credit && front.Lag() == 0 && (reported || unheard)
	// One that is finished may yet have more for the next run, so it is judged as
	// a live one would be, unless it had nothing at all for this.
	silent := p.quiet >= clock.Idle || front.Finished && !p.hasSpoken
	p.idle = front.Finished && !t.resumes || clock.Idle >= 0 && silent && caughtUp
	if p.finished, p.spoke = front.Finished, false; p.idle && p.claimed <= seal.Now.UnixNano() {
		p.mark = max(p.mark, p.claimed)
	}
	p.mark = min(p.mark, seal.Now.UnixNano()) // or it would stop holding the watermark until then
}

// Reach notes what the round that is filling has seen of a partition so far.
func (t *Tracker) Reach(key Key, seen Sighting) { t.track(key).reached = seen.level() }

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
		if clock := t.clocks[key.Clock]; key.Source == source && p.reached-slowest > int64(max(leastLead, 2*clock.Idle, clock.Lateness)) {
			ahead[key.Name] = true
		}
	}
	for key, p := range t.tracks { // what another clock waits for must go on
		if key.Source == source && !p.idle && p.reached == slowest {
			delete(ahead, key.Name)
		}
	}
	return ahead
}
