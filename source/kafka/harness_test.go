package kafka_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

// patience ends a test that would otherwise hang. No passing test waits for it.
const patience = 2 * time.Minute

// A fixture is a topic and the checkpoint of a job that reads it.
type fixture struct {
	testing.TB
	brokers []string
	topic   string
	config  kafka.Config
	job     stream.Config
	log     *logBuffer
	// rejected counts the records that committed batches have dropped or skipped.
	rejected int
}

// newFixture makes a topic on the test cluster, which may be a real one.
func newFixture(t *testing.T, partitions int) *fixture {
	t.Parallel()
	return fixtureOn(t, testserver.Kafka(t), partitions, nil)
}

func fixtureOn(t testing.TB, brokers []string, partitions int, settings map[string]string) *fixture {
	topic := testserver.Name()
	testserver.CreateTopic(t, brokers, topic, partitions, settings)
	f := fixtureFor(t, kafka.Config{Brokers: brokers, Topics: []string{topic}, Refresh: 50 * time.Millisecond, Timeout: patience / 2})
	f.brokers, f.topic = brokers, topic
	return f
}

func fixtureFor(t testing.TB, config kafka.Config) *fixture {
	f := &fixture{TB: t, config: config, log: new(logBuffer)}
	f.job = stream.Config{
		Interval: 20 * time.Millisecond,
		Logger:   slog.New(slog.NewTextHandler(f.log, nil)),
	}
	f.forget()
	return f
}

// forget gives the job an empty checkpoint.
func (f *fixture) forget() { f.job.Checkpoint = state.Dir(f.TempDir()) }

func (f *fixture) client(opts ...kgo.Opt) *kgo.Client {
	return testserver.KafkaClient(f, f.brokers, opts...)
}

func (f *fixture) produce(partition int, values ...string) {
	testserver.Produce(f, f.brokers, f.topic, partition, values...)
}

func (f *fixture) produceRecords(records ...*kgo.Record) {
	testserver.ProduceRecords(f, f.client(kgo.DefaultProduceTopic(f.topic)), records...)
}

// begin opens a transaction that holds values, and returns the way to end it.
func (f *fixture) begin(values ...string) (end func(kgo.TransactionEndTry)) {
	client := f.client(kgo.TransactionalID(testserver.Name()))
	require.NoError(f, client.BeginTransaction())
	testserver.ProduceWith(f, client, f.topic, 0, values...)
	return func(verdict kgo.TransactionEndTry) {
		require.NoError(f, client.EndTransaction(f.Context(), verdict))
	}
}

// expire removes the records of partition 0 before offset, as retention would.
func (f *fixture) expire(offset int64) {
	req := kmsg.NewPtrDeleteRecordsRequest()
	req.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: f.topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: offset}}}}
	resp, err := req.RequestWith(f.Context(), f.client())
	require.NoError(f, err)
	require.NoError(f, kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode))
}

func (f *fixture) growTo(partitions int) {
	req := kmsg.NewPtrCreatePartitionsRequest()
	req.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: f.topic, Count: int32(partitions)}}
	resp, err := req.RequestWith(f.Context(), f.client())
	require.NoError(f, err)
	require.NoError(f, kerr.ErrorForCode(resp.Topics[0].ErrorCode))
	testserver.AwaitPartitions(f, f.brokers, f.topic, partitions)
}

func (f *fixture) recreate() {
	testserver.DeleteTopic(f, f.brokers, f.topic)
	testserver.CreateTopic(f, f.brokers, f.topic, 1, nil)
}

// runJob runs the job that build makes until it ends.
func (f *fixture) runJob(ctx context.Context, once bool, build func(*stream.Job)) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	config := f.job
	config.Once = once
	job := stream.NewJob(cmp.Or(f.topic, "test"), config)
	job.Subscribe(func(r stream.Report) { f.rejected += r.Rejected })
	build(job)
	err := job.Run(ctx)
	assert.NotErrorIs(f, ctx.Err(), context.DeadlineExceeded, "the job hung:\n%s", f.log)
	return err
}

// run is runJob for a job that passes on each batch's records.
func (f *fixture) run[T any](ctx context.Context, once bool, decode func(kafka.Record) T, each func([]T) error) error {
	return f.runJob(ctx, once, func(job *stream.Job) {
		job.Read("in", kafka.Read(f.config, decode)).
			ForEachBatch(func(_ context.Context, b stream.Batch[T]) error { return each(b.Records) })
	})
}

// drain reads from the checkpoint to the topic's present end.
func (f *fixture) drain[T any](decode func(kafka.Record) T) (all []T, err error) {
	err = f.runJob(f.Context(), true, func(job *stream.Job) { collect(job.Read("in", kafka.Read(f.config, decode)), &all) })
	return all, err
}

func collect[T any](s stream.Stream[T], all *[]T) {
	s.ForEachBatch(func(_ context.Context, b stream.Batch[T]) error {
		*all = append(*all, b.Records...)
		return nil
	})
}

func (f *fixture) values() []string {
	values, err := f.drain(kafka.Value)
	require.NoError(f, err)
	return values
}

func (f *fixture) failure() error {
	values, err := f.drain(kafka.Value)
	require.Error(f, err)
	assert.Empty(f, values)
	return err
}

// A liveJob follows the topic in the background.
type liveJob struct {
	*fixture
	values chan string
	wait   func() error
	cancel func()
}

func (f *fixture) follow() *liveJob {
	ctx, cancel := context.WithCancel(f.Context())
	values, ended := make(chan string, 1000), make(chan error, 1)
	go func() {
		defer close(values)
		ended <- f.run(ctx, false, kafka.Value, func(batch []string) error {
			for _, value := range batch {
				values <- value
			}
			return nil
		})
	}()
	job := &liveJob{f, values, sync.OnceValue(func() error { return <-ended }), cancel}
	f.Cleanup(func() { _ = job.wait() })
	return job
}

// expect waits for the next values, which may come in any order.
func (j *liveJob) expect(want ...string) {
	got := make([]string, len(want))
	for i := range got {
		value, ok := <-j.values
		if !ok {
			j.Fatalf("the job ended with %v after %q", j.wait(), got[:i])
		}
		got[i] = value
	}
	require.ElementsMatch(j, want, got)
}

// stop stops the job gracefully, and checks that it read nothing unexpected.
func (j *liveJob) stop() {
	j.cancel()
	require.NoError(j, j.wait())
	for value := range j.values {
		j.Errorf("unexpected record %q", value)
	}
}

func (f *fixture) awaitLog(text string) {
	require.EventuallyWithT(f, func(c *assert.CollectT) {
		assert.Contains(c, f.log.String(), text)
	}, patience, 5*time.Millisecond)
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// numbered returns n distinct values that compress well.
func numbered(prefix string, n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprintf("%s %0100d", prefix, i)
	}
	return values
}
