package main

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/weirstream/weir/bench/internal/contest"
)

// measureRates runs each contestant in turn.
func (s *suite) measureRates(ctx context.Context, w workload) (entries []entry) {
	inputFor := s.inputs(ctx, w)
	for _, c := range w.contestants {
		in, err := inputFor(c)
		if err != nil {
			entries = append(entries, failed(c, err))
			continue
		}
		t := trial{workload: w, contestant: c, input: in, warmups: 1, runs: s.runs, timeout: s.timeout}
		if c.onJVM() && !w.longPasses {
			t.warmups = 4
		}
		e := s.measureRate(ctx, t)
		if w.name == zipfWords.name && c.name == dstream.name {
			s.sparkRate = e.Median
		}
		entries = append(entries, e)
	}
	return entries
}

// inputs returns a function that gives each contestant its input, which it
// prepares on first use.
func (s *suite) inputs(ctx context.Context, w workload) func(contestant) (input, error) {
	whole := sync.OnceValues(func() (input, error) { return w.input(ctx, s, 1) })
	prefix := sync.OnceValues(func() (input, error) { return w.input(ctx, s, w.jvmShare) })
	return func(c contestant) (input, error) {
		if c.onJVM() && w.jvmShare > 0 && !s.whole {
			return prefix()
		}
		return whole()
	}
}

func (s *suite) measureRate(ctx context.Context, t trial) entry {
	o, err := s.execute(ctx, t)
	if err != nil {
		return failed(t.contestant, err)
	}
	return o.rates(t)
}

// rates checks each pass, and gives their rates.
func (o outcome) rates(t trial) entry {
	e := entry{Contestant: t.contestant.name, Records: t.input.answer.Records, PeakMiB: o.peakMiB}
	for _, pass := range o.passes {
		if err := check(pass, t.input.answer); err != nil {
			return failed(t.contestant, err)
		}
		e.Rates = append(e.Rates, float64(pass.Records)/pass.Seconds)
		e.Note = pass.Note
	}
	e.Median, e.Min, e.Max = quantile(e.Rates, 0.5), slices.Min(e.Rates), slices.Max(e.Rates)
	return e
}

// check verifies a pass. A pass may leave some records out of its timing, but none out of its
// answer.
func check(pass, answer contest.Result) error {
	if pass.Digest != answer.Digest {
		return fmt.Errorf("wrong answer: digest %d, not %d", pass.Digest, answer.Digest)
	}
	if pass.Seconds <= 0 || pass.Records <= 0 || pass.Records > answer.Records {
		return fmt.Errorf("it claims %d records in %v s, from an input of %d", pass.Records, pass.Seconds, answer.Records)
	}
	return nil
}

// quantile interpolates between the two nearest values.
func quantile(values []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	place := q * float64(len(values)-1)
	below := int(place)
	above := min(below+1, len(values)-1)
	return sorted[below] + (place-float64(below))*(sorted[above]-sorted[below])
}
