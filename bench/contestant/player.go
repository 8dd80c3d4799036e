package main

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/bench/internal/contest"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

// A player runs a job in simulated time, on text in memory. It is the job's
// clock, which moves on a second as soon as a tick's input is in.
type player struct {
	job    *stream.Job
	ticks  int
	tracks []*track
	err    error

	now       atomic.Int64 // in seconds
	ring      chan time.Time
	committed chan stream.Report
}

// A track is a source whose feed the player writes to.
type track struct {
	parts   []string // by tick
	feed    *stream.Feed[string]
	reading chan struct{}
}

func (t *track) Read(ctx context.Context, feed *stream.Feed[string]) error {
	t.feed = feed
	close(t.reading)
	<-ctx.Done()
	return nil
}

func (t *track) emit(tick int) error {
	for text := t.parts[tick]; text != ""; {
		block := firstLines(text, blockSize)
		if err := t.feed.EmitBlock(blockOf(block)); err != nil {
			return err
		}
		text = text[len(block):]
	}
	return nil
}

func newPlayer(ticks int) *player {
	p := &player{ticks: ticks, ring: make(chan time.Time, 1), committed: make(chan stream.Report, 1)}
	p.job = stream.NewJob("simulated", stream.Config{Checkpoint: state.Memory(), Clock: p})
	p.job.Subscribe(func(r stream.Report) {
		if !r.Early {
			p.committed <- r
		}
	})
	return p
}

func (p *player) Now() time.Time                { return time.Unix(p.now.Load(), 0) }
func (p *player) At(time.Time) <-chan time.Time { return p.ring }

// read returns a file's lines, an equal share at each tick.
func (p *player) read(name, path string) stream.Stream[string] {
	text, err := load(path)
	t := &track{parts: divide(text, p.ticks), reading: make(chan struct{})}
	p.tracks = append(p.tracks, t)
	p.err = errors.Join(p.err, err)
	return p.job.Read(name, t)
}

// play runs the job, and returns result as it stands after the last tick: before
// the stop, which flushes the open windows.
func (p *player) play(result *contest.Result) (final contest.Result, err error) {
	if p.err != nil {
		return final, p.err
	}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { err := p.job.Run(ctx); stop(); ended <- err }()
	for tick := 0; tick < p.ticks && err == nil; tick++ {
		err = result.Time(func() error { return p.step(ctx, tick, result) })
	}
	if err == nil {
		final = *result
	}
	stop()
	return final, errors.Join(<-ended, err)
}

func (p *player) step(ctx context.Context, tick int, result *contest.Result) error {
	for _, t := range p.tracks {
		if _, err := receive(ctx, t.reading); err != nil {
			return err
		}
		if err := t.emit(tick); err != nil {
			return err
		}
	}
	p.now.Add(1)
	p.ring <- p.Now()
	report, err := receive(ctx, p.committed)
	result.Records += report.Records
	return err
}

func receive[T any](ctx context.Context, c <-chan T) (value T, err error) {
	select {
	case value = <-c:
		return value, nil
	case <-ctx.Done():
		return value, ctx.Err()
	}
}
