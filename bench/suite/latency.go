package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/weirstream/weir/bench/internal/corpus"
)

const (
	// rateWithoutSpark, in words a second, stands in when Spark has no rate.
	rateWithoutSpark = 5e6
	fewestTicks      = 10
)

// sparkIntervals are tried in turn, since the shortest interval at which Spark
// keeps up gives it the smallest batches.
var sparkIntervals = []time.Duration{250 * time.Millisecond, 500 * time.Millisecond, time.Second, 2 * time.Second}

// A load is a steady input on the real clock.
type load struct {
	rate             int
	interval, length time.Duration
	keys             []string
}

// lines returns how many lines the contestants cycle through. It is over two ticks' worth, and a
// power of two so that the cache is likely to have it.
func (l load) lines() int {
	words := float64(l.rate) * l.interval.Seconds()
	return max(2<<bits.Len(uint(words/corpus.WordsPerLine)), 1<<19)
}

// measureLatencies runs Spark first, to find the interval for both.
func (s *suite) measureLatencies(ctx context.Context, w workload) (entries []entry) {
	l := load{rate: s.latencyRate(ctx), interval: sparkIntervals[0], length: 25 * time.Second}
	for _, c := range slices.Backward(w.contestants) {
		e := s.measureLatency(ctx, w, c, l)
		for i := 1; c.onJVM() && e.FallsBehind && i < len(sparkIntervals); i++ {
			l.interval = sparkIntervals[i]
			e = s.measureLatency(ctx, w, c, l)
		}
		entries = slices.Insert(entries, 0, e)
	}
	return entries
}

func (s *suite) measureShortTicks(ctx context.Context, w workload) []entry {
	if s.redis == "" {
		return []entry{failed(weir, errNoServers)}
	}
	l := load{s.latencyRate(ctx), 10 * time.Millisecond, 10 * time.Second, []string{key("redis", s.redis)}}
	return []entry{s.measureLatency(ctx, w, weir, l)}
}

// latencyRate is half of Spark's top rate, which it measures if no workload has.
func (s *suite) latencyRate(ctx context.Context) int {
	if s.sparkRate == 0 && s.contestants.MatchString(dstream.name) {
		w := zipfWords
		w.contestants = []contestant{dstream}
		s.measureRates(ctx, w)
	}
	if s.sparkRate == 0 {
		return rateWithoutSpark
	}
	return int(s.sparkRate / 2)
}

func (s *suite) measureLatency(ctx context.Context, w workload, c contestant, l load) entry {
	path, err := s.cached(zipf, l.lines())
	if err != nil {
		return failed(c, err)
	}
	ticks := max(s.scaled(int(l.length/l.interval)), fewestTicks)
	in := input{keys: slices.Concat(l.keys, []string{
		key("file", path), key("rate", l.rate), key("interval", l.interval.Milliseconds()), key("ticks", ticks),
	})}
	e := s.latencyOf(ctx, trial{workload: w, contestant: c, input: in, runs: 1, timeout: s.timeout}, l.interval)
	e.Note += fmt.Sprintf(" at %.1f M words/s", float64(l.rate)/1e6)
	return e
}

func (s *suite) latencyOf(ctx context.Context, t trial, interval time.Duration) entry {
	o, err := s.execute(ctx, t)
	if err != nil {
		return failed(t.contestant, err)
	}
	return o.latencies(t, interval)
}

func (o outcome) latencies(t trial, interval time.Duration) entry {
	waits := o.passes[0].Latencies
	if len(waits) == 0 {
		return failed(t.contestant, errors.New("it reported no latencies"))
	}
	return entry{
		Contestant:  t.contestant.name,
		PeakMiB:     o.peakMiB,
		P50:         quantile(waits, 0.5),
		P99:         quantile(waits, 0.99),
		TicksMade:   100 - 100*float64(o.passes[0].Missed)/float64(len(waits)),
		FallsBehind: quantile(waits, 0.9) > float64(interval.Milliseconds()),
		Note:        cmp.Or(o.passes[0].Note, fmt.Sprintf("%d ticks of %v", len(waits), interval)),
	}
}
