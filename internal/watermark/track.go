package watermark

import (
	"math"
	"time"
)

// A track is what a clock knows of one partition.
type track struct {
	mark int64
	// reached is the time of its latest record, even in the round that is filling.
	reached int64
	spoke   bool // in this round
	idle    bool

	// quiet is how long it has had nothing new, as of counted.
	quiet   time.Duration
	counted time.Time
	reports int
	end     int64 // when its records last broke the quiet
}

// listen decides whether a partition is idle: it has been quiet for long
// enough, and it is known, of late, to have nothing waiting.
func (t *Tracker) listen(p *track, clock Clock, front Front, seal Seal) {
	reported := front.Reports > 0
	if reported && front.Reports != p.reports || !reported && !seal.Full {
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
	caughtUp := seal.Now.Sub(p.counted) <= t.credit && front.Lag() == 0 && (reported || !seal.Full)
	p.idle = front.Finished || clock.Idle >= 0 && p.quiet >= clock.Idle && caughtUp
	p.spoke = false
}

// Reach notes the time of a partition's latest record.
func (t *Tracker) Reach(key Key, last int64) { t.track(key).reached = last }

// leastLead is how far ahead a partition may always be. It is above the gaps
// that live partitions have before they are idle.
const leastLead = time.Minute

// Ahead returns the partitions of a source that are far ahead of the slowest.
func (t *Tracker) Ahead(source string) map[string]bool {
	slowest := int64(math.MaxInt64)
	for _, p := range t.tracks {
		if !p.idle {
			slowest = min(slowest, p.reached)
		}
	}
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
