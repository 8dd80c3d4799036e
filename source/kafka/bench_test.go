package kafka_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/stream"
)

var backlog = flag.Int("backlog", 1_000_000, "how many records the benchmarks read")

const benchPartitions, benchKeys = 8, 100_000

// fill writes the backlog: records of 100 bytes, in lz4, where place says.
func fill(b *testing.B, place func(i int) (partition, key int)) *fixture {
	f := fixtureOn(b, testserver.Kafka(b), benchPartitions, nil)
	f.config.Refresh, f.job.Interval = 0, time.Hour
	client := f.client(kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.ProducerBatchMaxBytes(256<<10), kgo.DefaultProduceTopic(f.topic))
	for done := 0; done < *backlog; {
		records := make([]*kgo.Record, min(100_000, *backlog-done))
		for i := range records {
			partition, key := place(done)
			value := fmt.Appendf(nil, "key%07d %089d", key, done)
			records[i] = &kgo.Record{Partition: int32(partition), Value: value}
			done++
		}
		testserver.ProduceRecords(b, client, records...)
	}
	return f
}

func evenly(i int) (partition, key int) { return i % benchPartitions, rand.N(benchKeys) }

func keyOf(r kafka.Record) string { return kafka.Value(r)[:10] }

// countKeys reads the whole backlog from an empty checkpoint.
func (f *fixture) countKeys(decode func(kafka.Record) string) {
	f.forget()
	total := 0
	require.NoError(f, f.runJob(f.Context(), true, func(job *stream.Job) {
		stream.CountByValue(job.Read("in", kafka.Read(f.config, decode))).
			ForEachBatch(func(_ context.Context, batch stream.Batch[stream.Pair[string, int]]) error {
				for _, count := range batch.Records {
					total += count.Value
				}
				return nil
			})
	}))
	require.Equal(f, *backlog, total)
}

func reportRate(b *testing.B) {
	b.ReportMetric(float64(b.N)*float64(*backlog)/b.Elapsed().Seconds(), "records/s")
}

// BenchmarkBacklog also reports the largest live heap, and how far the slowest
// partition had come when the fastest finished. An embedded broker counts
// towards the heap, so use a real one.
func BenchmarkBacklog(b *testing.B) {
	for _, interval := range []time.Duration{time.Second, time.Hour} {
		b.Run(interval.String(), func(b *testing.B) {
			f, peak, slowest := fill(b, evenly), watchHeap(b), 1.0
			f.job.Interval = interval
			for b.Loop() {
				race := &race{finish: int64(*backlog/benchPartitions) - 1}
				f.countKeys(race.decode)
				slowest = min(slowest, race.slowest)
			}
			reportRate(b)
			b.ReportMetric(float64(peak.Load()>>20), "live-MiB")
			b.ReportMetric(100*slowest, "slowest-%")
		})
	}
}

// A race follows the partitions' offsets until one of them finishes.
type race struct {
	finish  int64
	reached [benchPartitions]atomic.Int64
	won     sync.Once
	slowest float64
}

func (r *race) decode(record kafka.Record) string {
	if record.Offset%1024 == 0 {
		r.reached[record.Partition].Store(record.Offset)
	}
	if record.Offset == r.finish {
		r.won.Do(func() {
			r.slowest = 1
			for p := range r.reached {
				r.slowest = min(r.slowest, float64(r.reached[p].Load())/float64(r.finish))
			}
		})
	}
	return keyOf(record)
}

func watchHeap(b *testing.B) *atomic.Uint64 {
	runtime.GC()
	peak, sample := new(atomic.Uint64), []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	go func(ctx context.Context) {
		for tick := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-tick {
			metrics.Read(sample)
			peak.Store(max(peak.Load(), sample[0].Value.Uint64()))
		}
	}(b.Context())
	return peak
}

// BenchmarkSkew puts nine records of ten in one partition, or under one key.
func BenchmarkSkew(b *testing.B) {
	for _, hot := range []string{"nothing", "partition", "key"} {
		b.Run("hot "+hot, func(b *testing.B) {
			f := fill(b, func(i int) (int, int) {
				partition, key := evenly(i)
				switch isHot := rand.N(10) > 0; {
				case isHot && hot == "partition":
					partition = 0
				case isHot && hot == "key":
					key = 0
				}
				return partition, key
			})
			for b.Loop() {
				f.countKeys(keyOf)
			}
			reportRate(b)
		})
	}
}
