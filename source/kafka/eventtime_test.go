package kafka_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/window"
)

var yesterday = time.Now().Add(-30 * time.Hour).Truncate(time.Hour)

// hourOf returns an hour's events, a little out of order. Partition 0 has many
// large ones, so that a fetch takes it far less of the way than the others.
func hourOf(hour int) (records []*kgo.Record) {
	random := rand.New(rand.NewPCG(uint64(hour), 0))
	for second := range 3600 {
		at := yesterday.Add(time.Duration(hour*3600+second-random.IntN(30)) * time.Second)
		record := &kgo.Record{Timestamp: at, Key: fmt.Append(nil, "term ", random.IntN(1+random.IntN(50)))}
		if record.Partition = int32(max(second%8-5, 0)); record.Partition == 0 {
			record.Value = make([]byte, 1000)
		}
		records = append(records, record)
	}
	return records
}

// topTerms reads to the topic's end, and adds each window's top 3 to boards.
func (f *fixture) topTerms(boards *[]string, each func(kafka.Record)) {
	require.NoError(f, f.runJob(f.Context(), true, func(job *stream.Job) {
		timely, late := job.Read("in", kafka.Read(f.config, kafka.Whole)).EventTime("time", kafka.Time, stream.Waiting{Lateness: time.Minute})
		late.Map(func(r kafka.Record) int { panic(fmt.Sprint(r.Time, " is late")) }).Count()
		timely.MapToPair(func(r kafka.Record) (string, int) { each(r); return string(r.Key), 1 }).
			ReduceByKeyAndWindow("hot", stream.Sum, window.Sliding(time.Hour, 5*time.Minute)).
			TopN(3, stream.ByValue).
			ForEachBatch(func(_ context.Context, b stream.Batch[stream.Pair[string, int]]) error {
				*boards = append(*boards, fmt.Sprint(b.Time, b.Records))
				return nil
			})
	}))
}

func TestADayReplayedAtFullSpeedGivesTheSameWindows(t *testing.T) {
	f := newFixture(t, 3)
	f.job.Checkpoint = state.Fake()
	client := f.client(kgo.DefaultProduceTopic(f.topic), kgo.ProducerBatchCompression(kgo.NoCompression()))
	var gradually, atOnce []string
	for hour := range 24 {
		require.NoError(t, client.ProduceSync(t.Context(), hourOf(hour)...).FirstErr())
		f.topTerms(&gradually, func(kafka.Record) {})
	}

	f.job.Checkpoint, f.job.Budget = state.Fake(), 64<<10
	f.topTerms(&atOnce, func(kafka.Record) {})
	assert.Len(t, gradually, 24*12)
	assert.Equal(t, strings.Join(gradually, "\n"), strings.Join(atOnce, "\n"))
}

func TestAPartitionFarAheadWaits(t *testing.T) {
	const n = 1000
	f := newFixture(t, 2)
	f.job.Checkpoint, f.job.Budget = state.Fake(), 4<<10
	client := f.client(kgo.DefaultProduceTopic(f.topic), kgo.ProducerBatchCompression(kgo.NoCompression()))
	var records []*kgo.Record
	for i := range 2 * n { // partition 1 starts where partition 0 ends
		records = append(records, &kgo.Record{Partition: int32(i / n), Timestamp: yesterday.Add(time.Duration(i) * 30 * time.Second), Value: make([]byte, 64<<10)})
	}
	require.NoError(t, client.ProduceSync(t.Context(), records...).FirstErr())

	var read [2]atomic.Int64
	var ahead atomic.Int64
	f.topTerms(new([]string), func(r kafka.Record) {
		if read[r.Partition].Add(1) == 3*n/4 && r.Partition == 0 {
			ahead.Store(read[1].Load())
		}
	})
	assert.EqualValues(t, n, read[1].Load())
	assert.Less(t, ahead.Load(), int64(n/2), "partitions otherwise take turns")
}
