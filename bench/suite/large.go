package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/weirstream/weir/bench/internal/contest"
	"github.com/weirstream/weir/bench/internal/keyspace"
)

// A largeInput is generated records whose state outgrows a contestant's memory.
type largeInput struct {
	draw keyspace.Draw
	// answer gives the result for a range of the records, with the state of all before it.
	answer func(space keyspace.Space, from, until int) contest.Result
}

// largeRecords is the number of records, and of the keys that they are drawn from.
const largeRecords = 100_000_000

var (
	uniformKeys = largeInput{keyspace.Uniform, lastTotals}
	zipfKeys    = largeInput{keyspace.Zipf, lastTotals}
	repeatedIDs = largeInput{keyspace.IDs, newIDs}
)

func (l largeInput) space(s *suite) keyspace.Space {
	return keyspace.Space{Draw: l.draw, Keys: s.scaled(largeRecords)}
}

// part returns the input of a process that begins with the state of the records before from.
func (l largeInput) part(s *suite, from, records int) input {
	space := l.space(s)
	return input{
		[]string{key("draw", space.Draw), key("keys", space.Keys), key("records", records)},
		l.answer(space, from, from+records),
	}
}

// measureLargeRates gives each contestant one pass. That takes minutes, so it needs no warm-up.
func (s *suite) measureLargeRates(ctx context.Context, w workload) (entries []entry) {
	whole := w.large.part(s, 0, s.scaled(largeRecords))
	for _, c := range w.contestants {
		t := trial{workload: w, contestant: c, input: whole, runs: 1, timeout: s.timeout + s.patience}
		if c.onJVM() {
			entries = append(entries, s.measureLargePeer(ctx, t))
		} else {
			entries = append(entries, s.measureLargeWeir(ctx, t))
		}
	}
	return entries
}

// measureLargeWeir keeps the checkpoint of the default form for a restart.
func (s *suite) measureLargeWeir(ctx context.Context, t trial) entry {
	c, err := s.newCheckpoint()
	if err != nil {
		return failed(t.contestant, err)
	}
	o, err := s.executeOn(ctx, c, t)
	e := largeEntry(t, o, err)
	if e.Error == "" && t.contestant.name == weir.name {
		s.dropLeftover(ctx)
		s.leftover = &leftover{checkpoint: c, draw: t.workload.large.draw, rate: e.Median}
	} else {
		c.remove(ctx)
	}
	return e
}

// measureLargePeer holds a peer that ran out of time to the answer for the records that it read.
func (s *suite) measureLargePeer(ctx context.Context, t trial) entry {
	l := t.workload.large
	all := t.input.answer.Records
	t.input.keys = slices.Concat(t.input.keys, []string{key("patience", s.patience.Milliseconds())})
	if t.contestant.name == kafkaStreams.name {
		defer s.deleteTopics(context.WithoutCancel(ctx))
		topic, err := s.topic(ctx, keyedMessages(l.space(s), all))
		if err != nil {
			return failed(t.contestant, err)
		}
		t.input.keys = append(t.input.keys, key("brokers", s.brokers), key("topic", topic), key("messages", all))
	}
	o, err := s.execute(ctx, t)
	if err == nil && o.passes[0].Records < all {
		pass := &o.passes[0]
		t.input.answer = l.answer(l.space(s), 0, pass.Records)
		pass.Note = joinNotes(fmt.Sprintf("out of time after %d of %d records", pass.Records, all), pass.Note)
	}
	return largeEntry(t, o, err)
}

func largeEntry(t trial, o outcome, err error) entry {
	if err == nil {
		err = checkWhole(o.passes[0], t.input.answer)
	}
	if err != nil {
		return failed(t.contestant, err)
	}
	e := o.rates(t)
	e.Disk = o.disk
	return e
}

// checkWhole also counts the records, since a digest of sampled keys does not cover them all.
func checkWhole(pass, answer contest.Result) error {
	if pass.Records != answer.Records {
		return fmt.Errorf("it read %d records, not %d", pass.Records, answer.Records)
	}
	return check(pass, answer)
}
