package main

import (
	"fmt"
	"slices"
)

// A target asks that a subject score some times as much as the best of its peers.
// With no peers, it asks for that score itself.
type target struct {
	claim   string // a format for the factor
	subject contestant
	peers   []contestant
	factor  float64
	score   func(entry) float64
	// ceiling makes the factor the most that the subject may score, while it keeps up with its input.
	ceiling bool
}

func faster(subject contestant, factor float64, peers ...contestant) target {
	return target{claim: "%.3gx the rate", subject: subject, peers: peers, factor: factor, score: func(e entry) float64 { return e.Median }}
}

func leaner(subject contestant, factor float64, peers ...contestant) target {
	rivals := slices.Clone(peers)
	for _, peer := range peers {
		rivals = append(rivals, peer.lean())
	}
	return target{claim: "1/%.3g of the peak memory", subject: subject, peers: rivals, factor: factor, score: func(e entry) float64 { return inverse(e.PeakMiB) }}
}

func prompter(subject contestant, factor float64, peers ...contestant) target {
	return target{claim: "1/%.3g of the p99", subject: subject, peers: peers, factor: factor, score: func(e entry) float64 { return inverse(e.P99) }}
}

func punctual(subject contestant, percent float64) target {
	return target{claim: "%.4g%% of the ticks", subject: subject, factor: percent, score: func(e entry) float64 { return e.TicksMade }}
}

func fitsIn(subject contestant, mib float64) target {
	return atMost("a peak of %.4g MiB or less", subject, mib, func(e entry) float64 { return e.PeakMiB })
}

func backWithin(subject contestant, seconds float64) target {
	return atMost("a first commit within %.3g s", subject, seconds, func(e entry) float64 { return e.FirstCommit })
}

func steady(subject contestant, factor float64) target {
	return atMost("a p99 within %.3gx the median", subject, factor, func(e entry) float64 { return e.P99 * inverse(e.P50) })
}

func atMost(claim string, subject contestant, limit float64, score func(entry) float64) target {
	return target{claim: claim, subject: subject, factor: limit, score: score, ceiling: true}
}

func inverse(x float64) float64 {
	if x <= 0 {
		return 0
	}
	return 1 / x
}

// A verdict says how a target fared.
type verdict struct {
	Subject  string  `json:"subject"`
	Target   string  `json:"target"`
	Against  string  `json:"against,omitzero"` // the best peer
	Achieved float64 `json:"achieved,omitzero"`
	Status   string  `json:"status"`
}

func (t target) judge(entries []entry) verdict {
	v := verdict{Subject: t.subject.name, Target: fmt.Sprintf(t.claim, t.factor), Status: "not measured"}
	best := 1.0
	absent := false
	for i, peer := range t.peers {
		score := t.score(find(entries, peer))
		if i == 0 || score > best {
			best, v.Against = score, peer.name
		}
		absent = absent || score == 0
	}
	subject := find(entries, t.subject)
	v.Achieved = t.score(subject) * inverse(best)
	switch {
	case v.Achieved == 0:
	case t.ceiling && v.Achieved > t.factor, !t.ceiling && v.Achieved < t.factor:
		v.Status = "missed"
	case t.ceiling && subject.FallsBehind:
		v.Status = "missed: it falls behind"
	case absent:
		v.Status = "met so far: a peer has no result"
	default:
		v.Status = "met"
	}
	return v
}

// find returns a zero entry for a contestant that did not run.
func find(entries []entry, c contestant) entry {
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.Contestant == c.name }); i >= 0 {
		return entries[i]
	}
	return entry{}
}
