package stream_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/source/file"
	"github.com/weirstream/weir/stream"
)

func gather[T any](s stream.Stream[T], all *[]T, outcome error) {
	s.ForEachBatch(func(_ context.Context, batch stream.Batch[T]) error {
		*all = append(*all, batch.Records...)
		return outcome
	})
}

func TestDeadLettersAreRepeatedWithTheirBatch(t *testing.T) {
	text := "good\ncaf\xe9\r\n" + strings.Repeat("long", 100_000) + "\nlast\n"
	path := filepath.Join(t.TempDir(), "in.txt")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	for partition, source := range map[string]*file.Source{path: file.Read(path), "the reader": file.Reader(strings.NewReader(text))} {
		store := durable()
		run := func(outcome error) (good []string, dead []stream.DeadLetter, counted int, _ error) {
			job := stream.NewJob("test", stream.Config{Interval: time.Hour, Checkpoint: store, Logger: quiet})
			records, rejected := job.TryRead("in", source.WithMaxLine(100))
			gather(records, &good, nil)
			gather(rejected, &dead, outcome)
			job.Subscribe(func(r stream.Report) { counted += r.DeadLetters })
			err := job.Run(t.Context())
			return good, dead, counted, err
		}
		for _, outcome := range []error{stream.Permanent(assert.AnError), nil} {
			good, dead, counted, err := run(outcome)
			require.ErrorIs(t, err, outcome)
			assert.Equal(t, []string{"good", "last"}, good)
			require.Len(t, dead, 2)
			assert.Equal(t, []stream.DeadLetter{
				{Source: "in", Partition: partition, Offset: 5, Data: []byte("caf\xe9"), Cause: dead[0].Cause},
				{Source: "in", Partition: partition, Offset: 11, Cause: dead[1].Cause},
			}, dead)
			assert.Contains(t, dead[0].Cause, "not UTF-8")
			assert.Contains(t, dead[1].Cause, "line too long")
			assert.Equal(t, outcome == nil, counted == 2)
		}
		good, dead, _, err := run(nil)
		require.NoError(t, err)
		assert.Empty(t, good)
		assert.Empty(t, dead)

		job := stream.NewJob("test", stream.Config{Checkpoint: store, Logger: quiet})
		gather(job.Read("in", source), &good, nil)
		assert.NoError(t, job.Run(t.Context()), "the job can go back to Read")
	}
}

func TestDeadLettersNeedAConsumer(t *testing.T) {
	job := stream.NewJob("test", stream.Config{Logger: quiet})
	records, _ := job.TryRead("in", emitting("a"))
	records.Print(1)
	assert.ErrorContains(t, job.Run(t.Context()), "its dead letters would be lost unseen")
}

func TestAPermanentErrorInTryMapStopsTheJob(t *testing.T) {
	job := stream.NewJob("test", stream.Config{Logger: quiet})
	good, dead := job.Read("in", emitting("a")).TryMap(
		func(string) (string, error) { return "", stream.Permanent(assert.AnError) },
		func(record string, _ error) string { return record })
	var output []string
	gather(good.Union(dead), &output, nil)
	require.ErrorIs(t, job.Run(t.Context()), assert.AnError)
	assert.Empty(t, output)
}

// A spotty source has one partition, in which each "x" is a bad record and each "-" a
// tombstone. It emits each of its strings as a block, and waits for a batch at an empty one.
type spotty []string

func (s spotty) Read(_ context.Context, feed *stream.Feed[string]) error {
	var offset int64
	resume := feed.Positions()["p"].Offset
	for _, records := range s {
		if records == "" {
			<-time.After(1500 * time.Millisecond)
		} else if offset += int64(len(records)); offset > resume {
			if err := feed.EmitBlock(spottyBlock(records, offset-int64(len(records)))); err != nil {
				return err
			}
		}
	}
	return nil
}

func (spotty) Replay(context.Context, []stream.Range, *stream.Feed[string]) error {
	return errors.ErrUnsupported
}

func spottyBlock(records string, from int64) stream.Block[string] {
	return stream.Block[string]{
		Range: stream.Range{Partition: "p", From: stream.Position{Offset: from}, Until: stream.Position{Offset: from + int64(len(records))}},
		TryDecode: func(_ context.Context, _ []string, emit func([]string), reject func(stream.BadRecord) error) (err error) {
			for i, record := range records {
				bad := stream.BadRecord{Partition: "p", Offset: from + int64(i), Err: fmt.Errorf("record %d", from+int64(i))}
				switch record {
				case 'x':
					bad.Data = []byte("x")
					err = errors.Join(err, reject(bad))
				case '-':
					err = errors.Join(err, reject(bad))
				default:
					emit([]string{string(record)})
				}
			}
			return err
		},
		Slice: func(first, until int64) stream.Block[string] {
			return spottyBlock(records[first-from:until-from], first)
		},
	}
}

// readSpotty returns the offset that a run committed, and its error.
func readSpotty(t *testing.T, blocks ...string) (committed int64, err error) {
	synctest.Test(t, func(t *testing.T) {
		store := durable()
		job := stream.NewJob("test", stream.Config{Checkpoint: store, Logger: quiet, Workers: 3})
		gather(job.Read("in", spotty(blocks)), new([]string), nil)
		err = job.Run(t.Context())
		committed = open(t, store).Manifest().Entries["in"].Positions["p"].Offset
	})
	return committed, err
}

func TestNothingIsCommittedUntilADecoderHasHadAGoodRecord(t *testing.T) {
	for _, blocks := range [][]string{{"x"}, {"x", "", "xx", ""}, {"xxxxx", "", "xxxxx", "", "a"}} {
		committed, err := readSpotty(t, blocks...)
		require.ErrorIs(t, err, stream.ErrUndecodable)
		assert.Regexp(t, "no record of this run is good.* as in record 0; .*Job.TryRead.*weir skip --source in --partition p --offset 0", err)
		assert.Zero(t, committed)
	}
	for _, blocks := range [][]string{{"x", "", "xx", "", "a"}, {"axx", "", "a"}, {"----"}} {
		committed, err := readSpotty(t, blocks...)
		require.NoError(t, err)
		assert.EqualValues(t, 4, committed)
	}
}

func TestAStreakIsNotCommittedWhileItGrows(t *testing.T) {
	committed, err := readSpotty(t, append([]string{"aa", ""}, slices.Repeat([]string{"xxxxxxxxxx", ""}, 10)...)...)
	require.ErrorIs(t, err, stream.ErrUndecodable)
	assert.EqualValues(t, 2, committed)
}

func TestAJobThatResumesBeforeAFewBadRecordsGoesOn(t *testing.T) {
	store, bad := durable(), strings.Repeat("x", 20)
	for i, want := range []int64{1, 1, 22} {
		job := stream.NewJob("test", stream.Config{Checkpoint: store, Logger: quiet})
		gather(job.Read("in", spotty{"a", bad, "a"}[:i+1]), new([]string), nil)
		require.NoError(t, job.Run(t.Context()))
		assert.Equal(t, want, open(t, store).Manifest().Entries["in"].Positions["p"].Offset)
	}
}

func TestAHundredBadRecordsInARowStopTheJobWhereverBlocksAndBatchesEnd(t *testing.T) {
	stops := 0
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		records := "a"
		for range 4 {
			records += strings.Repeat("x", random.IntN(60)) + strings.Repeat("-", random.IntN(200)) + strings.Repeat("x", random.IntN(70)) + "a"
		}
		var blocks []string
		for part := range slices.Chunk([]byte(records), 1+random.IntN(150)) {
			blocks = append(blocks, string(part))
			blocks = append(blocks, make([]string, random.IntN(2))...)
		}
		committed, err := readSpotty(t, blocks...)
		if strings.Contains(strings.ReplaceAll(records, "-", ""), strings.Repeat("x", 100)) {
			stops++
			require.ErrorIs(t, err, stream.ErrUndecodable, "seed %d", seed)
			require.Less(t, committed, int64(len(records)), "seed %d", seed)
		} else {
			require.NoError(t, err, "seed %d", seed)
			require.EqualValues(t, len(records), committed, "seed %d", seed)
		}
	}
	assert.InDelta(t, 30, stops, 25, "both outcomes are tried")
}

func TestARunThatPanicsCountsItsRejectedRecordsOnce(t *testing.T) {
	var log strings.Builder
	job := stream.NewJob("test", stream.Config{Checkpoint: durable(), Logger: slog.New(slog.NewTextHandler(&log, nil))})
	job.Read("in", spotty{"axxaxaaa!"}).Filter(func(record string) bool {
		if record == "!" {
			panic("a poison record")
		}
		return true
	}).Print(0)
	require.ErrorContains(t, job.Run(t.Context()), "offset 8")
	assert.Equal(t, 3, strings.Count(log.String(), "dropped a record"))
	assert.Regexp(t, "left some of its input out.* records=3\n", log.String())
}
