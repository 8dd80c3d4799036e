//go:build chaos && linux

package stress

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/cluster"
	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/internal/shard/kafkashuffle"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/monitor"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/source/socket"
	"github.com/weirstream/weir/state/redisstore"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/window"
)

var soakFor = flag.Duration("soak", 20*time.Minute, "how long TestSoak runs; under 10m, the jobs have not settled")

const (
	samples     = 120
	keysPerSend = 20
	sendEvery   = 20 * time.Millisecond
	mostGrowth  = 1.10
)

// A soak is two jobs that get ever-new keys: one from a socket, and one of two
// shards from Kafka.
type soak struct {
	t       *testing.T
	group   *errgroup.Group
	redis   redis.UniversalClient
	brokers []string
	// gauges read what must stay flat.
	gauges           map[string]func() int
	batches, records atomic.Int64
}

func TestSoak(t *testing.T) {
	client, err := redisstore.NewClient(testserver.Redis(t))
	require.NoError(t, err)
	defer client.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	s := &soak{t: t, group: group, redis: redisstore.AcceptLoss(client), brokers: testserver.Kafka(t)}
	s.gauges = map[string]func() int{"live heap": liveHeap, "goroutines": runtime.NumGoroutine, "descriptors": s.descriptors}
	s.startSocketJob(ctx)
	s.startShardedJob(ctx)

	series := s.sample(ctx)
	stop()
	require.NoError(t, group.Wait())
	t.Logf("%d batches of %d records", s.batches.Load(), s.records.Load())
	for _, name := range slices.Sorted(maps.Keys(series)) {
		middle, last := mean(series[name][samples/3:2*samples/3]), mean(series[name][2*samples/3:])
		t.Logf("%-22s %10.0f in the middle third, %10.0f in the last", name, middle, last)
		assert.LessOrEqual(t, last, middle*mostGrowth, "%s grows: %v", name, series[name])
	}
}

func (s *soak) sample(ctx context.Context) map[string][]int {
	series := map[string][]int{}
	ticker := time.NewTicker(*soakFor / samples)
	defer ticker.Stop()
	for range samples {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		}
		line := fmt.Sprint("batches ", s.batches.Load())
		for _, name := range slices.Sorted(maps.Keys(s.gauges)) {
			value := s.gauges[name]()
			series[name], line = append(series[name], value), fmt.Sprintf("%s, %s %d", line, name, value)
		}
		s.t.Log(line)
	}
	return series
}

// config has a short history, so that savepoints are replaced from early on.
func (s *soak) config(interval time.Duration) stream.Config {
	return stream.Config{
		Interval: interval, Checkpoint: redisstore.New(s.redis), History: 2 * time.Minute,
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
}

func (s *soak) count(r stream.Report) {
	s.batches.Add(1)
	s.records.Add(int64(r.Records))
}

func forgetful(lines stream.Stream[string]) {
	pairs := lines.MapToPair(func(key string) (string, int) { return key, 1 })
	pairs.RunningReduceByKey("totals", stream.Sum).WithTTL(30 * time.Second).Count().Publish("changed")
	pairs.ReduceByKeyAndWindow("recent", stream.Sum, window.Sliding(10*time.Second, time.Second)).TopN(3, stream.ByValue).Publish("top")
}

func (s *soak) startSocketJob(ctx context.Context) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(s.t, err)
	name := testserver.Name()
	job := stream.NewJob(name, s.config(10*time.Millisecond))
	forgetful(job.Read("lines", socket.Serve(listener)))
	job.Subscribe(s.count)
	s.watch(ctx, job)
	s.gauges["stored, socket job"] = func() int { return s.stored(name) }
	s.group.Go(func() error { return job.Run(ctx) })
	s.send(ctx, func(keys []string) error { // on a new connection each time
		conn, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			return err
		}
		defer conn.Close()
		_, err = io.WriteString(conn, strings.Join(keys, "\n"))
		return err
	})
}

func (s *soak) startShardedJob(ctx context.Context) {
	const shards = 2
	name, topic := testserver.Name(), testserver.Topic(s.t, s.brokers, shards)
	job := cluster.NewJob(name, s.config(100*time.Millisecond), cluster.Config{Shards: shards, Brokers: s.brokers}, func(job *stream.Job) {
		forgetful(job.Read("lines", kafka.Read(kafka.Config{Brokers: s.brokers, Topics: []string{topic}}, kafka.Value)))
	})
	job.Subscribe(s.count)
	s.watch(ctx, job)
	client := kafkawire.NewClient(kafkawire.Cluster{Brokers: s.brokers, Timeout: kafkawire.DefaultTimeout})
	s.t.Cleanup(func() { client.Close() })
	s.gauges["stored, sharded job"] = func() int { return s.stored(name) }
	s.gauges["shuffle records"] = func() int { return s.retained(client, kafkashuffle.NewTopic(client, name, shards).Name) }
	s.group.Go(func() error { return job.Run(ctx) })
	producer := testserver.KafkaClient(s.t, s.brokers, kgo.ProducerLinger(100*time.Millisecond))
	s.send(ctx, func(keys []string) error {
		for i, key := range keys {
			producer.Produce(ctx, &kgo.Record{Topic: topic, Partition: int32(i % shards), Value: []byte(key)}, nil)
		}
		return nil
	})
}

func (s *soak) send(ctx context.Context, deliver func(keys []string) error) {
	next := 0
	s.every(ctx, sendEvery, func() error {
		keys := make([]string, keysPerSend)
		for i := range keys {
			keys[i], next = fmt.Sprintf("a-key-that-is-new-%012d", next), next+1
		}
		return deliver(keys)
	})
}

// watch serves a job's monitor, and scrapes it.
func (s *soak) watch(ctx context.Context, job monitor.Job) {
	server, err := monitor.Listen(job, "127.0.0.1:0")
	require.NoError(s.t, err)
	s.t.Cleanup(func() { server.Close() })
	s.every(ctx, 2*time.Second, func() error {
		response, err := http.Get(server.URL + "metrics")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		return err
	})
}

func (s *soak) every(ctx context.Context, period time.Duration, f func() error) {
	s.group.Go(func() error {
		for range time.Tick(period) {
			if err := f(); ctx.Err() != nil {
				break
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}

// stored returns the bytes that a job takes up in Redis.
func (s *soak) stored(job string) (bytes int) {
	keys, err := s.redis.Keys(s.t.Context(), "*"+job+"*").Result()
	assert.NoError(s.t, err)
	for _, key := range keys {
		bytes += int(s.redis.MemoryUsage(s.t.Context(), key, 0).Val())
	}
	return bytes
}

// retained returns how many records a topic has not deleted.
func (s *soak) retained(client *kafkawire.Client, topic string) (records int) {
	layout, err := client.Layout(s.t.Context(), []string{topic})
	if err != nil {
		s.t.Log(err) // the job may not have made it yet
		return 0
	}
	bounds, err := client.Bounds(s.t.Context(), layout)
	assert.NoError(s.t, err)
	for _, b := range bounds {
		records += int(b.End - b.Earliest)
	}
	return records
}

func (s *soak) descriptors() int {
	open, err := os.ReadDir("/proc/self/fd")
	assert.NoError(s.t, err)
	return len(open)
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func mean(values []int) (sum float64) {
	for _, v := range values {
		sum += float64(v)
	}
	return sum / float64(len(values))
}
