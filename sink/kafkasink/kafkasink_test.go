package kafkasink

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/sink/sinktest"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

const partitions = 3

// A fixture is an output topic and a ledger key.
type fixture struct {
	testing.TB
	config Config
	key    string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	return fixtureOn(t, testserver.Kafka(t))
}

func fixtureOn(t testing.TB, brokers []string) *fixture {
	f := &fixture{t, Config{Brokers: brokers, Topic: testserver.Name(), Timeout: 30 * time.Second}, testserver.Name() + "/out"}
	testserver.CreateTopic(t, brokers, f.config.Topic, partitions, map[string]string{"max.message.bytes": "1000000"})
	testserver.DeleteAfter(t, brokers, f.ledgerTopic())
	return f
}

func (f *fixture) ledgerTopic() string { return f.config.ledgerPartition(f.key).Topic }

func (f *fixture) open[T any](encode func(T) (Record, error)) *Sink[T] {
	s := New(f.config, encode)
	f.Cleanup(func() { s.Close() })
	return s
}

// settle retries as a job does.
func (f *fixture) settle(call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
	defer cancel()
	return retry.Do(ctx, slog.New(slog.NewTextHandler(f.Output(), nil)), "a call", func() error { return call(ctx) })
}

func (f *fixture) ledger[T any](s *Sink[T]) (ledger []byte, err error) {
	err = f.settle(func(ctx context.Context) (err error) {
		ledger, err = s.Ledger(ctx, f.key)
		return err
	})
	return ledger, err
}

// start returns a new sink, and a batch that follows whatever its ledger holds.
func (f *fixture) start[T any](encode func(T) (Record, error), records ...T) (*Sink[T], stream.Batch[T]) {
	s := f.open(encode)
	old, err := f.ledger(s)
	require.NoError(f, err)
	return s, stream.Batch[T]{Ledger: stream.LedgerSwap{Key: f.key, Old: old, New: []byte(rand.Text())}, Records: records}
}

func (f *fixture) write[T any](encode func(T) (Record, error), records ...T) error {
	s, batch := f.start(encode, records...)
	return f.settle(func(ctx context.Context) error { return s.Write(ctx, batch) })
}

func (f *fixture) records() []*kgo.Record {
	return testserver.Consume(f, f.config.Brokers, f.config.Topic, partitions)
}

func (f *fixture) values() (values []string) {
	for _, r := range f.records() {
		values = append(values, string(r.Value))
	}
	return values
}

func whole(r Record) (Record, error) { return r, nil }

func keyed(s string) (Record, error) { return Record{Key: []byte(s), Value: []byte(s)}, nil }

func numbered(n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprintf("热搜 %0100d", i)
	}
	return values
}

// tooLarge is more than a fixture's topic takes, even when compressed.
func tooLarge() []byte {
	value := make([]byte, 2<<20)
	_, _ = rand.Read(value) // which never fails
	return value
}

func (f *fixture) subject() sinktest.Subject {
	encode := func(n int) (Record, error) {
		if n < 0 {
			return Record{Key: []byte("k"), Value: tooLarge()}, nil
		}
		return Record{Key: []byte("k"), Value: []byte(strconv.Itoa(n))}, nil
	}
	return sinktest.Subject{
		Open:       func() stream.TransactionalSink[int] { return f.open(encode) },
		Unwritable: -1,
		Sum: func() (sum int) {
			for _, value := range f.values() {
				n, err := strconv.Atoi(value)
				require.NoError(f, err)
				sum += n
			}
			return sum
		},
	}
}

func TestTheContractWithASharedLedgerTopic(t *testing.T) {
	t.Parallel()
	brokers, ledgers := testserver.Kafka(t), testserver.Name()
	testserver.DeleteAfter(t, brokers, ledgers)
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		f := fixtureOn(t, brokers)
		f.config.LedgerTopic = ledgers
		return f.subject()
	})
}

func TestTheContractWithATopicForEachLedger(t *testing.T) {
	t.Parallel()
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		return fixtureOn(t, testserver.FakeKafka(t).ListenAddrs()).subject()
	})
}

func TestAJobThatFailsAfterWritingDoesNotWriteAgain(t *testing.T) {
	f, errCrash := newFixture(t), errors.New("a crash")
	input, checkpoint := testserver.Topic(t, f.config.Brokers, 1), state.Dir(t.TempDir())
	run := func(afterWriting error) error {
		job := stream.NewJob(path.Dir(f.key), stream.Config{Checkpoint: checkpoint, Once: true, Interval: time.Hour})
		values := job.Read("in", kafka.Read(kafka.Config{Brokers: f.config.Brokers, Topics: []string{input}}, kafka.Value))
		values.Write("out", f.open(Value))
		values.ForEachBatch(func(context.Context, stream.Batch[string]) error {
			assert.Eventually(t, func() bool { return len(f.values()) > 0 }, time.Minute, 10*time.Millisecond)
			return stream.Permanent(afterWriting)
		})
		return job.Run(t.Context())
	}
	testserver.Produce(t, f.config.Brokers, input, 0, "a", "b")
	require.ErrorIs(t, run(errCrash), errCrash)
	testserver.Produce(t, f.config.Brokers, input, 0, "c")
	require.NoError(t, run(nil))
	assert.ElementsMatch(t, []string{"a", "b", "c"}, f.values())
}

func TestStoredNamesNeverChange(t *testing.T) {
	assert.Equal(t, "weir-ledger.hot-search.board.aec93c65", Config{}.ledgerPartition("hot-search/board").Topic)
	assert.Equal(t, "weir/hot-search/board", transactionalID("hot-search/board"))
}

func TestRecordsArriveWhole(t *testing.T) {
	f, at := newFixture(t), time.UnixMilli(time.Now().UnixMilli())
	headers := []kafka.Header{{Key: "h", Value: []byte("1")}, {Key: "h", Value: []byte{}}, {Key: "null"}}
	want := []Record{
		{Key: []byte{}, Value: []byte("v"), Headers: headers, Time: at},
		{Key: []byte{}, Value: []byte{}, Time: at.Add(-time.Minute)},
		{Key: []byte{}, Time: at},
	}
	require.NoError(t, f.write(whole, want...))

	var got []Record
	for _, r := range f.records() {
		record := Record{Key: r.Key, Value: r.Value, Time: r.Timestamp}
		for _, header := range r.Headers {
			record.Headers = append(record.Headers, kafka.Header(header))
		}
		got = append(got, record)
	}
	assert.Equal(t, want, got)
}

func TestEveryCompressionKeepsOrderAndJavasPartitions(t *testing.T) {
	for compression, codec := range codecs {
		t.Run(string(compression), func(t *testing.T) {
			f, want := newFixture(t), numbered(3000)
			f.config.Compression, f.config.BatchBytes = compression, 70_000
			require.NoError(t, f.write(keyed, want...))

			java, last := kgo.StickyKeyPartitioner(nil).ForTopic(""), map[int32]string{}
			records := f.records()
			require.Len(t, records, len(want))
			for _, r := range records {
				require.EqualValues(t, codec, r.Attrs.CompressionType())
				require.EqualValues(t, java.Partition(r, partitions), r.Partition)
				require.Greater(t, string(r.Value), last[r.Partition])
				last[r.Partition] = string(r.Value)
			}
		})
	}
}

func TestRecordsWithNoKeyAreSpread(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.write(Value, numbered(3000)...))
	counts := make([]int, partitions)
	for _, r := range f.records() {
		require.Nil(t, r.Key)
		counts[r.Partition]++
	}
	assert.InDeltaSlice(t, []int{1000, 1000, 1000}, counts, 200)
}

func TestARecordThatIsTooLargeIsPermanentAndHoldsUpNoReader(t *testing.T) {
	f := newFixture(t)
	err := f.write(whole, Record{Key: []byte("k"), Value: []byte("small")}, Record{Key: []byte("k"), Value: tooLarge()})
	assert.True(t, retry.IsPermanent(err))
	assert.ErrorContains(t, err, "partition "+f.config.Topic+"/")
	assert.ErrorContains(t, err, "raise the topic's max.message.bytes")
	assert.Empty(t, f.records())
}

func TestARecordThatCannotBeEncodedIsPermanent(t *testing.T) {
	f, errEncode := newFixture(t), errors.New("no way")
	err := f.write(func(string) (Record, error) { return Record{}, errEncode }, "a")
	assert.True(t, retry.IsPermanent(err))
	assert.ErrorIs(t, err, errEncode)
	assert.ErrorContains(t, f.write(whole, Record{}, Record{Time: time.Unix(-1, 0)}), "record 2 of 2: its time")
}

func TestAMissingTopicIsPermanentAndNothingIsCreated(t *testing.T) {
	f := newFixture(t)
	f.config.Topic = testserver.Name()
	_, err := f.ledger(f.open(Value))
	assert.True(t, retry.IsPermanent(err))
	assert.ErrorIs(t, err, kafka.ErrNoTopic)
	for _, topic := range []string{f.config.Topic, f.ledgerTopic()} {
		testserver.CreateTopic(t, f.config.Brokers, topic, 1, nil) // Fails if it exists.
	}
}

func TestALedgerTopicThatExpiresRecordsIsRefused(t *testing.T) {
	f := newFixture(t)
	testserver.CreateTopic(t, f.config.Brokers, f.ledgerTopic(), 1, map[string]string{"cleanup.policy": "compact,delete"})
	_, err := f.ledger(f.open(Value))
	assert.True(t, retry.IsPermanent(err))
	assert.ErrorContains(t, err, "has cleanup.policy=compact,delete, so the ledger could expire")
}

// leaveOpen begins a transaction that writes to the ledger's topic and the output.
func (f *fixture) leaveOpen(key string) *kgo.Client {
	client := testserver.KafkaClient(f, f.config.Brokers, kgo.TransactionalID(transactionalID(key)))
	require.NoError(f, client.BeginTransaction())
	testserver.ProduceRecords(f, client,
		&kgo.Record{Topic: f.ledgerTopic(), Key: []byte(key), Value: []byte("uncommitted")},
		&kgo.Record{Topic: f.config.Topic, Value: []byte("uncommitted")})
	return client
}

func TestATransactionLeftByACrashIsAborted(t *testing.T) {
	f := newFixture(t)
	s, batch := f.start(Value, "a")
	require.NoError(t, s.Write(t.Context(), batch))
	for range 3 { // Enough to hide the ledger from the first stretch searched.
		f.leaveOpen(f.key)
	}
	ledger, err := f.ledger(f.open(Value))
	require.NoError(t, err)
	assert.Equal(t, batch.Ledger.New, ledger)
	assert.Equal(t, []string{"a"}, f.values())
}

func TestAnotherJobsOpenTransactionNeverGivesAnOldLedger(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.write(Value, "a"))
	s, batch := f.start(Value, "b")
	other := f.leaveOpen(testserver.Name())
	require.NoError(t, s.Write(t.Context(), batch))

	f.config.Timeout = time.Second
	restarted := f.open(Value)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := restarted.Ledger(t.Context(), f.key)
		assert.True(t, err != nil && !retry.IsPermanent(err), "got %v", err)
		assert.ErrorContains(c, err, "an open transaction hides its latest records")
	}, time.Minute, time.Millisecond)

	require.NoError(t, other.EndTransaction(t.Context(), kgo.TryAbort))
	ledger, err := f.ledger(restarted)
	require.NoError(t, err)
	assert.Equal(t, batch.Ledger.New, ledger)
}

func TestEveryMistakeInAConfigIsReported(t *testing.T) {
	config := Config{
		Brokers: []string{"me:secret@localhost:9092"}, SASL: kafka.Plain("", "secret"), LedgerTopic: "a/b",
		Compression: "zip", BatchBytes: -1, TransactionTimeout: 60,
	}
	_, err := New[string](config, nil).Ledger(t.Context(), "job/sink")
	assert.True(t, retry.IsPermanent(err))
	for _, want := range []string{
		"Config.Brokers[0] holds a login", "Config.SASL has an empty user name", "Config.Topic is empty", `"a/b" is not a topic's name`,
		`Config.Compression is "zip"`, "Config.BatchBytes is -1", "Config.TransactionTimeout is 60ns", "the encode function is nil",
	} {
		assert.ErrorContains(t, err, want)
	}
	assert.NotContains(t, fmt.Sprintf("%v %+v %#v", err, config.SASL, config.SASL), "secret")
}

func BenchmarkWrite(b *testing.B) {
	record := Record{Key: []byte("key"), Value: []byte(strings.Repeat("weir ", 20))}
	encode := func(i int) (Record, error) {
		record.Key = strconv.AppendInt(record.Key[:0], int64(i), 10)
		return record, nil
	}
	for _, compression := range []Compression{None, LZ4, Zstd} {
		b.Run(string(compression), func(b *testing.B) {
			f, records := fixtureOn(b, testserver.Kafka(b)), make([]int, 100_000)
			for i := range records {
				records[i] = i
			}
			f.config.Compression = compression
			s, batch := f.start(encode, records...)
			for b.Loop() {
				require.NoError(b, s.Write(b.Context(), batch))
				batch.Ledger.Old = batch.Ledger.New
			}
			b.ReportMetric(float64(b.N*len(records))/b.Elapsed().Seconds(), "records/s")
		})
	}
}
