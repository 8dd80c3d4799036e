package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/stream"
)

func (f *fixture) drainFrom[T any](source stream.Source[T]) (all []T, err error) {
	err = f.runJob(f.Context(), true, func(job *stream.Job) { collect(job.Read("in", source), &all) })
	return all, err
}

func events(n int) (values []string) {
	for i := range n {
		values = append(values, fmt.Sprint("event ", i))
	}
	return values
}

var errRegistry = errors.New("the registry is down")

func TestADecoderIsTriedAgainUnlessItsRecordIsBad(t *testing.T) {
	f, want := newFixture(t, 1), events(1000)
	f.produce(0, slices.Insert(slices.Clone(want), 500, "bad")...)
	var failures atomic.Int32
	got, err := f.drainFrom(kafka.Decode(f.config, func(ctx context.Context, r kafka.Record) (string, error) {
		switch {
		case r.Offset == 250 && failures.Add(1) <= 2, r.Offset == 500 && failures.Add(1) <= 4:
			return "", errRegistry
		case kafka.Value(r) == "bad":
			return "", stream.Bad(errors.New("it is no event"))
		}
		return kafka.Value(r), ctx.Err()
	}))
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.Equal(t, 1, f.rejected)
	assert.Regexp(t, `decoding offset 250 of .*/0 failed; retrying.*the registry is down`, f.log.String())
}

func TestAnOutageInATryReadLosesNothing(t *testing.T) {
	for want, outage := range map[error]error{errRegistry: stream.Permanent(errRegistry), stream.ErrUndecodable: errRegistry} {
		f := fixtureOn(t, testserver.Kafka(t), 1, nil)
		f.produce(0, events(1000)...)
		before, err := f.drainFrom(kafka.TryRead(f.config, func(r kafka.Record) (string, error) {
			if 250 <= r.Offset && r.Offset < 750 {
				return "", outage
			}
			return kafka.Value(r), nil
		}))
		require.ErrorIs(t, err, want)
		assert.ErrorContains(t, err, "offset 250: the registry is down")
		assert.Equal(t, events(1000), append(before, f.values()...))
	}
}

func TestATopicInTheWrongFormatStopsTheJobBeforeItCommits(t *testing.T) {
	type order struct{ ID int }
	f := newFixture(t, 2)
	framed := "\x00\x00\x00\x00\x07" + `{"ID":1}`
	f.produce(0, framed, framed)
	f.produce(1, framed)
	_, err := f.drainFrom(kafka.TryRead(f.config, kafka.JSON[order]))
	require.ErrorIs(t, err, stream.ErrUndecodable)
	assert.Regexp(t, `(?i)schema.registry`, err)

	var dead []stream.DeadLetter
	require.NoError(t, f.runJob(t.Context(), true, func(job *stream.Job) {
		orders, rejected := job.TryRead("in", kafka.TryRead(f.config, kafka.JSON[order]))
		collect(orders, new([]order))
		collect(rejected, &dead)
	}))
	require.Len(t, dead, 3)
	last := dead[slices.IndexFunc(dead, func(d stream.DeadLetter) bool { return d.Offset == 1 })]
	assert.Equal(t, stream.DeadLetter{Source: "in", Partition: f.topic + "/0", Offset: 1, Data: []byte(framed), Cause: last.Cause}, last)
	assert.Regexp(t, `(?i)offset 1: .*schema.registry`, last.Cause)
	assert.Empty(t, f.values())
}
