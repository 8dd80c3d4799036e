package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"
)

// A target returns the offset that a partition should go to, which may be out of range.
type target func(p partition, current positions) (int64, error)

// errLeftAlone is returned by a target for a partition that should not be reset.
var errLeftAlone = errors.New("left alone")

func always(offset func(partition) int64) target {
	return func(p partition, _ positions) (int64, error) { return offset(p), nil }
}

func (r *reset) target(ctx context.Context, s *survey, wanted scope) (target, error) {
	switch {
	case r.given("to-offset"):
		return always(func(partition) int64 { return r.offset }), nil
	case r.earliest:
		return always(func(p partition) int64 { return s.bounds[p].Earliest }), nil
	case r.latest:
		return always(func(p partition) int64 { return s.bounds[p].Stable }), nil
	case r.given("from-file"):
		return always(func(p partition) int64 { return wanted[p.Topic][p] }), nil
	case r.given("shift-by"):
		return r.shifted(s), nil
	}
	since, err := r.since()
	if err != nil {
		return nil, err
	}
	return r.firstSince(ctx, s, since)
}

func (r *reset) shifted(s *survey) target {
	return func(p partition, current positions) (int64, error) {
		at, known := current[p]
		switch {
		case !known && r.allTopics:
			return 0, errLeftAlone
		case !known:
			return 0, fmt.Errorf("the job has no offset in %s to shift; leave that partition out, or use --to-offset", p)
		case s.recreated(p, at):
			return 0, fmt.Errorf("topic %q was re-created, so its old offsets cannot be shifted; use --to-earliest or --to-offset", p.Topic)
		}
		return at.Offset + min(r.shift, math.MaxInt64-at.Offset), nil
	}
}

func (r *reset) since() (time.Time, error) {
	if r.given("by-duration") {
		ago, ok := parseDuration(r.duration)
		if !ok {
			return time.Time{}, fmt.Errorf("--by-duration is %q; write how long ago as in PT1H30M, P2D or 90m", r.duration)
		}
		return r.now().Add(-ago), nil
	}
	since, ok := parseTime(r.datetime, time.UTC)
	if !ok {
		return since, fmt.Errorf("--to-datetime is %q; write it as in 2026-03-08T17:30:00.000, which is UTC, or 2026-03-08T17:30:00+08:00", r.datetime)
	}
	return since, nil
}

func (r *reset) firstSince(ctx context.Context, s *survey, since time.Time) (target, error) {
	r.note("looking for the first records since %s", show(since))
	firsts, err := s.client.OffsetsAt(ctx, s.layout, since)
	return always(func(p partition) int64 {
		if firsts[p] < 0 {
			r.note("%s has no record that late, so it goes to its end", p)
			return s.bounds[p].Stable
		}
		return firsts[p]
	}), inFlagTerms(err)
}
