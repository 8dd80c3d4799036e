package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/stream"
)

func TestEachRunResumesWhereTheLastEnded(t *testing.T) {
	f := newFixture(t, 3)
	assert.Empty(t, f.values())
	f.produce(0, "a", "b")
	f.produce(2, "c")
	assert.ElementsMatch(t, []string{"a", "b", "c"}, f.values())
	assert.Empty(t, f.values())
	f.produce(1, "d")
	f.produce(2, "e")
	assert.ElementsMatch(t, []string{"d", "e"}, f.values())
}

func TestSeveralTopics(t *testing.T) {
	f := newFixture(t, 1)
	other := testserver.Topic(t, f.brokers, 2)
	f.config.Topics = []string{f.topic, other, f.topic}
	f.produce(0, "a")
	testserver.Produce(t, f.brokers, other, 1, "b")
	assert.ElementsMatch(t, []string{"a", "b"}, f.values())
}

func TestEveryCompression(t *testing.T) {
	codecs := map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
		"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}
	for name, codec := range codecs {
		t.Run(name, func(t *testing.T) {
			f, want := newFixture(t, 1), numbered(name, 10_000)
			client := f.client(kgo.ProducerBatchCompression(codec), kgo.ProducerBatchMaxBytes(100_000))
			testserver.ProduceWith(t, client, f.topic, 0, want...)
			assert.Equal(t, want, slices.Sorted(slices.Values(f.values())))
		})
	}
}

func TestWholeRecords(t *testing.T) {
	f, at := newFixture(t, 2), time.UnixMilli(time.Now().UnixMilli())
	headers := []kgo.RecordHeader{{Key: "h", Value: []byte("1")}, {Key: "h", Value: []byte{}}, {Key: "null"}}
	f.produceRecords(
		&kgo.Record{Partition: 1, Timestamp: at, Key: []byte("k"), Value: []byte("v"), Headers: headers},
		&kgo.Record{Partition: 1, Timestamp: at.Add(-time.Second), Key: []byte{}},
		&kgo.Record{Partition: 1, Timestamp: at, Value: []byte{}},
	)
	got, err := f.drain(kafka.Whole)
	require.NoError(t, err)
	assert.Equal(t, []kafka.Record{
		{Topic: f.topic, Partition: 1, Offset: 0, Time: at, Key: []byte("k"), Value: []byte("v"),
			Headers: []kafka.Header{{Key: "h", Value: []byte("1")}, {Key: "h", Value: []byte{}}, {Key: "null"}}},
		{Topic: f.topic, Partition: 1, Offset: 1, Time: at.Add(-time.Second), Key: []byte{}},
		{Topic: f.topic, Partition: 1, Offset: 2, Time: at, Value: []byte{}},
	}, got)
}

func TestRecordsThatAreNotJSONAreDroppedAndCounted(t *testing.T) {
	type order struct{ ID int }
	f := newFixture(t, 1)
	f.produce(0, `{"ID": 1}`, `{"ID": `, `{"ID": 3}`)
	f.produceRecords(&kgo.Record{})
	var orders []order
	require.NoError(t, f.runJob(t.Context(), true, func(job *stream.Job) {
		collect(job.Read("in", kafka.TryRead(f.config, kafka.JSON[order])), &orders)
	}))
	assert.Equal(t, []order{{1}, {3}}, orders)
	assert.Equal(t, 2, f.rejected)
	assert.Contains(t, f.log.String(), "/0, offset 3: its value is null")
}

func TestSinksSeeRangesAfterAnAggregation(t *testing.T) {
	f := newFixture(t, 3)
	f.produce(0, "a")
	f.values()
	f.produce(2, "a")
	f.produce(0, "a", "a")
	f.job.Interval = time.Hour // The run's end makes the only batch.
	var ranges []kafka.Range
	require.NoError(t, f.runJob(t.Context(), true, func(job *stream.Job) {
		job.Read("in", kafka.Read(f.config, kafka.Value)).Count().ForEachBatch(func(_ context.Context, b stream.Batch[int]) error {
			ranges = append(ranges, kafka.Ranges(b, "in")...)
			return nil
		})
	}))
	assert.ElementsMatch(t, []kafka.Range{{Topic: f.topic, From: 1, Until: 3}, {Topic: f.topic, Partition: 2, Until: 1}}, ranges)
}

// A foreigner stores positions that look as much like Kafka's as a file's can.
type foreigner struct {
	partition string
	found     map[string]stream.Position
}

func (s *foreigner) Read(_ context.Context, feed *stream.Feed[string]) error {
	s.found = feed.Positions()
	return feed.Start(map[string]stream.Position{s.partition: {Offset: 7, Mark: "abc:1"}, "book.txt": {Offset: 9}})
}

func TestAnotherSourcesPositionsAreLeftAlone(t *testing.T) {
	f := newFixture(t, 1)
	f.produce(0, "a")
	other := &foreigner{partition: f.topic + "/1"}
	runOther := func() {
		require.NoError(t, f.runJob(t.Context(), true, func(job *stream.Job) { collect(job.Read("in", other), new([]string)) }))
	}
	runOther()
	f.config.Start = kafka.None()
	assert.ErrorIs(t, f.failure(), kafka.ErrNoPosition)
	f.config.Start = kafka.Earliest()
	assert.Equal(t, []string{"a"}, f.values())

	runOther()
	assert.Equal(t, stream.Position{Offset: 7, Mark: "abc:1"}, other.found[other.partition])
	assert.Equal(t, stream.Position{Offset: 9}, other.found["book.txt"])
	assert.Regexp(t, `^kafka:[\w-]{22}:0$`, other.found[f.topic+"/0"].Mark, "the mark is part of the checkpoint's format")
}

func TestABacklogDoesNotWaitForTheInterval(t *testing.T) {
	f, want := newFixture(t, 2), numbered("a", 30_000)
	client := f.client(kgo.ProducerBatchMaxBytes(100_000), kgo.ProducerBatchCompression(kgo.NoCompression()))
	testserver.ProduceWith(t, client, f.topic, 0, want[:15_000]...)
	testserver.ProduceWith(t, client, f.topic, 1, want[15_000:]...)
	f.job.Interval, f.job.Budget, f.job.Workers = time.Hour, 1, 1
	var got []string
	require.NoError(t, f.run(t.Context(), true, kafka.Value, func(batch []string) error {
		assert.Less(t, len(batch), len(want), "the budget bounds a batch")
		got = append(got, batch...)
		return nil
	}))
	assert.Equal(t, want, slices.Sorted(slices.Values(got)))
}

func TestStoppingInMidBacklogLosesNothing(t *testing.T) {
	f, want := newFixture(t, 1), numbered("a", 30_000)
	testserver.ProduceWith(t, f.client(kgo.ProducerBatchMaxBytes(100_000)), f.topic, 0, want...)
	f.job.Budget = 1
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var got []string
	require.NoError(t, f.run(ctx, false, kafka.Value, func(batch []string) error {
		if got = append(got, batch...); len(got) > 0 {
			stop()
		}
		return nil
	}))
	assert.Equal(t, want, slices.Sorted(slices.Values(append(got, f.values()...))))
}

func TestUnderARateCapPartitionsTakeTurns(t *testing.T) {
	f, _ := newFakeFixture(t, 2, kfake.NumBrokers(1))
	f.produce(0, numbered("a", 1000)...)
	f.produce(1, numbered("b", 1000)...)
	f.config.MaxRate, f.job.Workers = 5000, 1
	var turns []int
	values, err := f.drain(func(r kafka.Record) string {
		turns = append(turns, r.Partition)
		return kafka.Value(r)
	})
	require.NoError(t, err)
	assert.Equal(t, slices.Concat(numbered("a", 1000), numbered("b", 1000)), slices.Sorted(slices.Values(values)))
	assert.Greater(t, len(slices.Compact(turns)), 2)
}

func TestValueDoesNotCopy(t *testing.T) {
	record, value := kafka.Record{Value: []byte(strings.Repeat("weir", 100))}, ""
	assert.Zero(t, testing.AllocsPerRun(10, func() { value = kafka.Value(record) }))
	assert.Equal(t, string(record.Value), value)
	assert.Empty(t, kafka.Value(kafka.Record{}))
}

func TestOnlyCommittedRecordsAreRead(t *testing.T) {
	f := newFixture(t, 1)
	endFirst, endSecond := f.begin("aborted", "aborted"), f.begin("committed")
	f.produce(0, "plain")
	endFirst(kgo.TryAbort)
	endSecond(kgo.TryCommit)
	f.begin("aborted last")(kgo.TryAbort)
	testserver.AwaitStable(t, f.brokers, f.topic, 8)
	assert.ElementsMatch(t, []string{"committed", "plain"}, f.values())

	// The position passed the markers, so losing them loses nothing.
	f.expire(8)
	assert.Empty(t, f.values())
}

func TestOnceStopsBeforeAnOpenTransaction(t *testing.T) {
	f := newFixture(t, 1)
	f.produce(0, "before")
	end := f.begin("inside")
	f.produce(0, "after")
	assert.Equal(t, []string{"before"}, f.values())

	end(kgo.TryCommit)
	testserver.AwaitStable(t, f.brokers, f.topic, 4)
	assert.ElementsMatch(t, []string{"inside", "after"}, f.values())
}

func TestABatchLargerThanAFetchIsReadWhole(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, testserver.Kafka(t), 2, map[string]string{"max.message.bytes": "30000000"})
	large := strings.Repeat("x", 17<<20)
	client := f.client(kgo.ProducerBatchMaxBytes(20<<20), kgo.ProducerBatchCompression(kgo.NoCompression()))
	testserver.ProduceWith(t, client, f.topic, 1, large)
	f.produce(0, "small")

	sizes, err := f.drain(func(r kafka.Record) int { return len(r.Value) })
	require.NoError(t, err)
	assert.ElementsMatch(t, []int{len(large), len("small")}, sizes)
}

func TestABatchThatExpandsTooFarStopsTheJob(t *testing.T) {
	f := newFixture(t, 1)
	f.produce(0, strings.Repeat("x", 5000))
	f.config.MaxBatchBytes = 4096
	assert.ErrorContains(t, f.failure(), "partition "+f.topic+
		"/0: cannot read the record batch at offset 0: it expands past the limit of 4096 bytes; raise Config.MaxBatchBytes")

	f.config.MaxBatchBytes = 8192
	assert.Len(t, f.values(), 1)
}

// abandonBatch leaves a batch intended but not committed, and returns its records.
func (f *fixture) abandonBatch() (abandoned []string) {
	errSink := errors.New("the sink is broken")
	err := f.run(f.Context(), true, kafka.Value, func(records []string) error {
		if len(records) == 0 {
			return nil
		}
		abandoned = slices.Clone(records)
		return stream.Permanent(errSink)
	})
	require.ErrorIs(f, err, errSink)
	return abandoned
}

func TestAnUnfinishedBatchIsReplayedExactly(t *testing.T) {
	f := newFixture(t, 3)
	f.produce(0, "old")
	f.values()
	f.produce(0, "a", "b")
	f.begin("aborted")(kgo.TryAbort)
	f.produce(1, "c")
	testserver.AwaitStable(t, f.brokers, f.topic, 5)
	abandoned := f.abandonBatch()
	f.produce(0, "d")
	f.produce(2, "e")

	var batches [][]string
	require.NoError(t, f.run(t.Context(), true, kafka.Value, func(records []string) error {
		batches = append(batches, slices.Clone(records))
		return nil
	}))
	assert.ElementsMatch(t, abandoned, batches[0])
	assert.ElementsMatch(t, []string{"a", "b", "c", "d", "e"}, slices.Concat(batches...))
}

func TestReplayFailsIfItsRecordsAreGone(t *testing.T) {
	f := newFixture(t, 1)
	f.produce(0, "a", "b")
	f.abandonBatch()
	f.expire(1)
	assert.ErrorContains(t, f.failure(), "the saved offset is 0 but the earliest available is 1")

	f.config.SkipLost = true
	assert.Equal(t, []string{"b"}, f.values())
	assert.Equal(t, 1, f.rejected)
}

func TestANewJobStartsAtTheEarliestRecord(t *testing.T) {
	f := newFixture(t, 1)
	f.produce(0, "expired", "kept")
	f.expire(1)
	assert.Equal(t, []string{"kept"}, f.values())
}

func TestAnExpiredOffsetStopsTheJob(t *testing.T) {
	f := newFixture(t, 1)
	f.produce(0, "a")
	f.values()
	f.produce(0, "b", "c", "d")
	f.expire(3)

	err := f.failure()
	assert.ErrorContains(t, err, fmt.Sprintf("topic %q, partition 0: the saved offset is 1 but the earliest available is 3", f.topic))
	outOfRange, _ := errors.AsType[*kafka.OutOfRangeError](err)
	assert.Equal(t, &kafka.OutOfRangeError{Topic: f.topic, Saved: 1, Earliest: 3, End: 4}, outOfRange)
	assert.ErrorContains(t, err, "set Config.SkipLost")
	assert.NotErrorIs(t, err, kafka.ErrTruncated)

	f.config.SkipLost = true
	assert.Equal(t, []string{"d"}, f.values())
	assert.Equal(t, 2, f.rejected)
	assert.Contains(t, f.log.String(), "offsets 1 to 2 were deleted before the job read them")
}

func TestASkipIsCommittedEvenWithNothingAfterIt(t *testing.T) {
	f := newFixture(t, 1)
	f.values()
	f.produce(0, "a", "b")
	f.expire(2)
	f.config.SkipLost = true
	assert.Empty(t, f.values())
	f.config.SkipLost = false
	assert.Empty(t, f.values())
	assert.Equal(t, 2, f.rejected)
}

func TestLossIsNoticedInAPartitionThatWasEmpty(t *testing.T) {
	f := newFixture(t, 1)
	f.values()
	f.produce(0, "a", "b")
	f.expire(1)
	assert.ErrorContains(t, f.failure(), "the saved offset is 0 but the earliest available is 1")
}

// expireInMidRun removes offsets 1 and 2 from under a job that has read offset 0.
func (f *fixture) expireInMidRun() *liveJob {
	f.produce(0, "a")
	job := f.follow()
	job.expect("a")
	end := f.begin("held back") // The job cannot pass offset 1 while this is open.
	f.produce(0, "b", "c")
	f.expire(3)
	end(kgo.TryAbort)
	return job
}

func TestAnOffsetThatExpiresInMidRunStopsTheJob(t *testing.T) {
	assert.ErrorContains(t, newFixture(t, 1).expireInMidRun().wait(), "the saved offset is 1 but the earliest available is 3")
}

func TestAnOffsetThatExpiresInMidRunMayBeSkipped(t *testing.T) {
	f := newFixture(t, 1)
	f.config.SkipLost = true
	job := f.expireInMidRun()
	job.expect("c")
	job.stop()
	assert.Equal(t, 2, f.rejected)
}

func TestATopicRecreatedBetweenRunsStopsTheJob(t *testing.T) {
	f := newFixture(t, 1)
	f.produce(0, "a")
	f.values()
	f.recreate()
	f.produce(0, "the old offset", "looks valid")

	err := f.failure()
	assert.ErrorIs(t, err, kafka.ErrRecreated)
	assert.ErrorContains(t, err, f.topic)

	// The way out that the error gives.
	var values []string
	require.NoError(t, f.runJob(t.Context(), true, func(job *stream.Job) {
		job.Drop("in")
		collect(job.Read("again", kafka.Read(f.config, kafka.Value)), &values)
	}))
	assert.Equal(t, []string{"the old offset", "looks valid"}, values)
}

func TestATopicDeletedInMidRunStopsTheJob(t *testing.T) {
	f := newFixture(t, 1)
	f.produce(0, "a")
	job := f.follow()
	job.expect("a")
	testserver.DeleteTopic(t, f.brokers, f.topic)

	assert.ErrorIs(t, job.wait(), kafka.ErrNoTopic)
	assert.ErrorContains(t, job.wait(), "it was deleted while the job was reading it")
}

func TestNewPartitionsAreReadFromTheirStart(t *testing.T) {
	f := newFixture(t, 1)
	f.config.Start = kafka.Latest()
	f.values()
	f.produce(0, "a")
	job := f.follow()
	job.expect("a")

	f.growTo(2)
	f.produce(1, "added while running")
	f.produce(0, "b")
	job.expect("added while running", "b")
	job.stop()

	f.growTo(3)
	f.produce(2, "added while stopped")
	assert.Equal(t, []string{"added while stopped"}, f.values())
}

func TestAMissingTopicIsAnErrorAndIsNotCreated(t *testing.T) {
	f, typo := newFixture(t, 1), testserver.Name()
	f.config.Topics = []string{f.topic, typo}

	err := f.failure()
	assert.ErrorIs(t, err, kafka.ErrNoTopic)
	assert.ErrorContains(t, err, fmt.Sprintf("no such topic: %q; check its spelling", typo))
	testserver.CreateTopic(t, f.brokers, typo, 1, nil) // Fails if it exists.
}

func TestEveryMistakeInAConfigIsReported(t *testing.T) {
	cases := map[string]kafka.Config{
		"Config.Brokers is empty":                            {},
		"Config.Topics is empty":                             {},
		`broker "localhost" is not a host:port`:              {Brokers: []string{"localhost"}},
		`broker "kafka://localhost:9092" is not a host:port`: {Brokers: []string{"kafka://localhost:9092"}},
		`broker "localhost:99999" is not a host:port`:        {Brokers: []string{"localhost:99999"}},
		`"a/b" is not a topic's name`:                        {Topics: []string{"a/b"}},
		"Config.Timeout is -1s":                              {Timeout: -time.Second},
		"Config.Refresh is -1s":                              {Refresh: -time.Second},
		"Config.MaxBatchBytes is -1":                         {MaxBatchBytes: -1},
		"Config.MaxRate is -1":                               {MaxRate: -1},
		"more than one of Topics, Pattern and Partitions":    {Topics: []string{"a"}, Pattern: "a"},
		"Config.Pattern is not a regular expression":         {Pattern: "*"},
		`Config.Partitions has [-1] for topic "a"`:           {Partitions: map[string][]int{"a": {-1}}},
		`Config.Partitions has [] for topic "a"`:             {Partitions: map[string][]int{"a": nil}},
		"Config.SASL has an empty user name or password":     {SASL: kafka.ScramSHA512("me", "")},
	}
	for want, config := range cases {
		assert.ErrorContains(t, fixtureFor(t, config).failure(), want)
	}
	_, err := fixtureFor(t, kafka.Config{}).drain[string](nil)
	assert.ErrorContains(t, err, "the decode function is nil")
}
