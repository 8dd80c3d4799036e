package main

import (
	"context"
	"errors"

	"github.com/weirstream/weir/bench/internal/contest"
)

// An input holds the arguments that tell a contestant what to read, and the right answer.
type input struct {
	keys   []string
	answer contest.Result
}

// A preparer makes a workload's input, or the first share of it.
type preparer func(ctx context.Context, s *suite, share float64) (input, error)

const (
	hotSlides   = 180
	joinBatches = 50
)

func (s *suite) scaled(n int) int { return shareOf(n, s.scale) }

func shareOf(n int, share float64) int { return max(int(float64(n)*share), 1) }

func wordsOf(r recipe, lines int) preparer { return fileOf(r, lines, tallyWords) }

func fileOf(r recipe, lines int, t tally) preparer {
	return func(_ context.Context, s *suite, share float64) (input, error) {
		path, answer, err := s.tallied(r, shareOf(s.scaled(lines), share), t)
		return input{[]string{key("file", path)}, answer}, err
	}
}

func topicOf(r recipe, lines int, t tally) preparer {
	return func(ctx context.Context, s *suite, share float64) (input, error) {
		if s.brokers == "" || s.redis == "" {
			return input{}, errNoServers
		}
		messages := shareOf(s.scaled(lines), share)
		path, answer, err := s.tallied(r, messages, t)
		if err != nil {
			return input{}, err
		}
		topic, err := s.topic(ctx, linesOf(path))
		return input{[]string{key("brokers", s.brokers), key("topic", topic), key("messages", messages), key("redis", s.redis)}, answer}, err
	}
}

func slidesOf(lines int) preparer {
	return func(_ context.Context, s *suite, _ float64) (input, error) {
		path, answer, err := s.tallied(queries, hotSlides*s.scaled(lines), tallyHot(s.scaled(lines)))
		return input{[]string{key("file", path), key("slides", hotSlides)}, answer}, err
	}
}

func joinedBatchesOf(lines int) preparer {
	return func(_ context.Context, s *suite, share float64) (input, error) {
		batches := shareOf(joinBatches, share)
		size := s.scaled(lines)
		t := tallyJoin()
		left, first, leftErr := s.tallied(joinSide('l', size), batches*size, t)
		right, answer, rightErr := s.tallied(joinSide('r', size), batches*size, t)
		answer.Records += first.Records
		return input{[]string{key("left", left), key("right", right), key("batches", batches)}, answer}, errors.Join(leftErr, rightErr)
	}
}

// tallied returns a file of a recipe's first lines, and the answer for them.
func (s *suite) tallied(r recipe, lines int, t tally) (path string, answer contest.Result, err error) {
	if path, err = s.cached(r, lines); err == nil {
		err = eachLine(path, func(line string) error { return t(&answer, line) })
	}
	return path, answer, err
}
