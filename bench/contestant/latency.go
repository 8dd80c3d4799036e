package main

import (
	"context"
	"strings"
	"time"

	"github.com/weirstream/weir/bench/internal/contest"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/text"
)

// latency counts words that arrive at a steady rate, and notes how long after
// each tick the sink has the counts.
func latency(args contest.Args) (contest.Result, error) {
	input, err := load(args.File)
	if err != nil {
		return contest.Result{}, err
	}
	wordSize := float64(len(input)) / float64(strings.Count(input, " ")+strings.Count(input, "\n"))
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	watch := stopwatch{interval: time.Duration(args.Interval) * time.Millisecond, ticks: args.Ticks, done: stop}
	err = withRedis(args.Redis, stream.Config{Interval: watch.interval}, func(config stream.Config) error {
		job := stream.NewJob(freshName(), config)
		job.Read("text", steady{input, wordSize * float64(args.Rate)}).
			FlatMapAppend(text.AppendWords).
			MapToPair(one).
			ReduceByKey(stream.Sum).
			Write("stopwatch", &watch)
		return job.Run(ctx)
	})
	return watch.result, err
}

// A stopwatch is a sink that times ticks, of which the first fifth are warm-up.
type stopwatch struct {
	interval time.Duration
	ticks    int
	done     func()

	first  time.Time
	seen   int
	result contest.Result
}

// Write records a tick's latency. A tick that got no batch of its own is charged the whole wait for
// this one.
func (s *stopwatch) Write(_ context.Context, batch stream.Batch[row]) error {
	now := time.Now()
	if s.first.IsZero() {
		s.first = batch.Time
	}
	for ; s.seen < s.ticks; s.seen++ {
		tick := s.first.Add(time.Duration(s.seen) * s.interval)
		if batch.Early || tick.After(batch.Time) {
			return nil
		}
		if s.seen >= s.ticks/5 {
			s.result.Latencies = append(s.result.Latencies, now.Sub(tick).Seconds()*1000)
			if tick.Before(batch.Time) {
				s.result.Missed++
			}
		}
	}
	s.done()
	return nil
}

// steady is a source that repeats a text for ever. It can replay, as Kafka can,
// so a checkpoint holds its offsets and not its lines.
type steady struct {
	text           string
	bytesPerSecond float64
}

func (s steady) Read(ctx context.Context, feed *stream.Feed[string]) (err error) {
	start := time.Now()
	from := feed.Positions()["text"].Offset
	pulse := time.Tick(time.Millisecond)
	for at := from; err == nil && ctx.Err() == nil; <-pulse {
		at, err = s.emit(feed, at, from+int64(time.Since(start).Seconds()*s.bytesPerSecond))
	}
	return err
}

func (s steady) Replay(_ context.Context, ranges []stream.Range, feed *stream.Feed[string]) error {
	for _, r := range ranges {
		if _, err := s.emit(feed, r.From.Offset, r.Until.Offset); err != nil {
			return err
		}
	}
	return nil
}

// emit emits the lines that start between two offsets, and returns their end.
func (s steady) emit(feed *stream.Feed[string], at, until int64) (end int64, err error) {
	for ; at < until && err == nil; at = end {
		block := blockOf(firstLines(s.text[at%int64(len(s.text)):], int(min(until-at, blockSize))))
		end = at + int64(block.Size)
		block.Range = stream.Range{Partition: "text", From: stream.Position{Offset: at}, Until: stream.Position{Offset: end}}
		err = feed.EmitBlock(block)
	}
	return at, err
}
