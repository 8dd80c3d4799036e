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
}

func faster(subject contestant, factor float64, peers ...contestant) target {
	return target{"%.3gx the rate", subject, peers, factor, func(e entry) float64 { return e.Median }}
}

func leaner(subject contestant, factor float64, peers ...contestant) target {
	rivals := slices.Clone(peers)
	for _, peer := range peers {
		rivals = append(rivals, peer.lean())
	}
	return target{"1/%.3g of the peak memory", subject, rivals, factor, func(e entry) float64 { return inverse(e.PeakMiB) }}
}

func prompter(subject contestant, factor float64, peers ...contestant) target {
	return target{"1/%.3g of the p99", subject, peers, factor, func(e entry) float64 { return inverse(e.P99) }}
}

func punctual(subject contestant, percent float64) target {
	return target{"%.4g%% of the ticks", subject, nil, percent, func(e entry) float64 { return e.TicksMade }}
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
	v.Achieved = t.score(find(entries, t.subject)) * inverse(best)
	switch {
	case v.Achieved == 0:
	case v.Achieved < t.factor:
		v.Status = "missed"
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
