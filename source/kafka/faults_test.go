package kafka_test

import (
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/source/kafka"
)

// newFakeFixture is for tests that bend the cluster, and so cannot share one.
func newFakeFixture(t *testing.T, partitions int, opts ...kfake.Opt) (*fixture, *kfake.Cluster) {
	t.Parallel()
	cluster := testserver.FakeKafka(t, opts...)
	return fixtureOn(t, cluster.ListenAddrs(), partitions, nil), cluster
}

func failAlways(key kmsg.Key, topic string, err *kerr.Error, partitions ...int32) kfake.Fault {
	return kfake.Fault{Keys: []kmsg.Key{key}, Topic: topic, Partitions: partitions, Err: err, Count: -1}
}

// listen returns a listener that never accepts, and so never answers.
func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

func TestAnUnreachableBrokerAtStartIsAnError(t *testing.T) {
	f := newFixture(t, 1)
	f.config.Brokers = []string{testserver.UnusedAddr()}
	err := f.failure()
	assert.ErrorContains(t, err, "no broker answers; broker "+f.config.Brokers[0]+": unreachable")
	assert.ErrorContains(t, err, "check the address")
	assert.NotContains(t, f.log.String(), "retrying")
}

func TestASilentBrokerAtStartIsAnError(t *testing.T) {
	f := newFixture(t, 1)
	f.config.Brokers, f.config.Timeout = []string{listen(t).Addr().String()}, 50*time.Millisecond
	assert.ErrorContains(t, f.failure(), "no answer in time")
}

func TestOneLiveSeedIsEnough(t *testing.T) {
	f := newFixture(t, 1)
	f.produce(0, "a")
	f.config.Brokers = []string{testserver.UnusedAddr(), f.brokers[0]}
	assert.Equal(t, []string{"a"}, f.values())
}

func TestAStartingJobWaitsForLeadersButNotForEver(t *testing.T) {
	f, cluster := newFakeFixture(t, 1)
	f.produce(0, "a")
	fault := failAlways(kmsg.ListOffsets, f.topic, kerr.NotLeaderForPartition)
	fault.Count = 2
	cluster.Fault(fault)
	assert.Equal(t, []string{"a"}, f.values())

	cluster.Fault(failAlways(kmsg.ListOffsets, f.topic, kerr.NotLeaderForPartition))
	f.config.Timeout = time.Second
	assert.ErrorContains(t, f.failure(), "not every partition could be read within 1s: partition "+f.topic+"/0")
}

func TestOnceLeavesWhatArrivesAfterItStarts(t *testing.T) {
	f, cluster := newFakeFixture(t, 1)
	f.produce(0, "before")
	fault := cluster.Fault(failAlways(kmsg.Fetch, f.topic, kerr.NotLeaderForPartition))
	var late sync.WaitGroup
	late.Go(func() {
		defer fault.Remove()
		f.awaitLog("fetching from Kafka failed")
		f.produce(0, "after")
	})
	assert.Equal(t, []string{"before"}, f.values())
	late.Wait()
	assert.Equal(t, []string{"after"}, f.values())
}

func TestMovingLeadersLosesAndRepeatsNothing(t *testing.T) {
	f, cluster := newFakeFixture(t, 4)
	f.config.Refresh = time.Hour // Only a failed fetch can reveal a move.
	job := f.follow()
	for _, round := range []string{"a", "b", "c"} {
		values := numbered(round, 4)
		for p, value := range values {
			f.produce(p, value)
		}
		job.expect(values...)
		cluster.ShufflePartitionLeaders()
	}
	job.stop()
}

func TestTheJobOutlivesARestartOfTheCluster(t *testing.T) {
	disk, port := kfake.DataDir(t.TempDir()), kfake.Ports(int(netip.MustParseAddrPort(testserver.UnusedAddr()).Port()))
	f, cluster := newFakeFixture(t, 1, port, disk)
	f.produce(0, "before")
	job := f.follow()
	job.expect("before")

	cluster.Close()
	f.awaitLog(`level=WARN msg="fetching from Kafka failed; retrying"`)
	testserver.FakeKafka(t, port, disk)
	f.produce(0, "after")
	job.expect("after")
	job.stop()
}

func TestTheJobOutlivesItsOnlySeed(t *testing.T) {
	f, cluster := newFakeFixture(t, 1)
	require.NoError(t, cluster.MoveTopicPartition(f.topic, 0, 2))
	f.config.Brokers, f.brokers = f.brokers[2:], f.brokers[:2]
	f.produce(0, "before")
	job := f.follow()
	job.expect("before")

	require.NoError(t, cluster.RemoveNode(2))
	f.produce(0, "after")
	job.expect("after")
	job.stop()
}

func TestOneFailingPartitionDoesNotHoldUpTheRest(t *testing.T) {
	f, cluster := newFakeFixture(t, 2, kfake.NumBrokers(1))
	f.produce(0, "late")
	f.produce(1, "prompt")
	fault := cluster.Fault(failAlways(kmsg.Fetch, f.topic, kerr.KafkaStorageError, 0))
	job := f.follow()
	job.expect("prompt")
	f.awaitLog("partition " + f.topic + "/0")

	fault.Remove()
	job.expect("late")
	job.stop()
}

func TestARefusalThatWillNotPassStopsTheJob(t *testing.T) {
	f, cluster := newFakeFixture(t, 1)
	f.produce(0, "a")
	cluster.Fault(failAlways(kmsg.Fetch, f.topic, kerr.TopicAuthorizationFailed))
	assert.ErrorContains(t, f.failure(), "partition "+f.topic+"/0: [29] Topic Authorization Failed")
}

func TestATopicRecreatedInMidRunStopsTheJob(t *testing.T) {
	f, cluster := newFakeFixture(t, 1)
	f.produce(0, "a")
	job := f.follow()
	job.expect("a")
	require.NoError(t, cluster.DeleteTopic(f.topic))
	require.NoError(t, cluster.CreateTopic(f.topic, 1, nil))
	f.produce(0, "the old offset", "looks valid")

	assert.ErrorIs(t, job.wait(), kafka.ErrRecreated)
	assert.Empty(t, job.values)
}

func TestAnOffsetPastTheEndStopsTheJob(t *testing.T) {
	f, _ := newFakeFixture(t, 1, kfake.MaxVersions(kversion.V2_4_0())) // It has no topic ids to go by.
	f.produce(0, "a", "b")
	assert.Len(t, f.values(), 2)
	f.recreate()
	assert.ErrorContains(t, f.failure(), "the saved offset is 2 but the log runs from 0 to 0")
	assert.ErrorIs(t, f.failure(), kafka.ErrTruncated)
}

func TestALogTruncatedByANewLeaderStopsTheJob(t *testing.T) {
	f, cluster := newFakeFixture(t, 1)
	f.produce(0, "a", "b")
	job := f.follow()
	job.expect("a", "b")
	cluster.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		resp := req.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		resp.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{
			{Topic: f.topic, Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 1}}},
		}
		return resp, nil, true
	})
	cluster.ShufflePartitionLeaders()
	f.produce(0, "the old offset looks valid")

	for _, err := range []error{job.wait(), f.failure()} {
		assert.ErrorIs(t, err, kafka.ErrTruncated)
		assert.ErrorContains(t, err, "partition 0: the job read up to offset 2 in leader epoch 0, but that epoch now ends at 1")
	}
	assert.Empty(t, job.values)
}

func TestCompactionLeavesGaps(t *testing.T) {
	t.Parallel()
	cluster := testserver.FakeKafka(t)
	readsACompactedTopic(t, cluster.ListenAddrs(), cluster.Compact)
}

func readsACompactedTopic(t *testing.T, brokers []string, compact func()) {
	f := fixtureOn(t, brokers, 1, map[string]string{
		"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0",
	})
	// A segment rolls by its records' timestamps, so each batch gets its own.
	clock := time.Now().Add(-time.Hour)
	write := func(values ...string) {
		clock = clock.Add(time.Minute)
		var records []*kgo.Record
		for _, value := range values {
			records = append(records, &kgo.Record{Key: []byte(value[:1]), Value: []byte(value), Timestamp: clock})
		}
		f.produceRecords(records...)
	}
	write("a1", "b1", "c1") // Loses its head and its tail.
	write("a2")             // Is left empty.
	write("c2")             // So is this.
	write("a3", "c3")
	write("z1") // The active segment, which the cleaner leaves alone.

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		compact()
		f.forget()
		values, err := f.drain(kafka.Value)
		require.NoError(c, err)
		assert.ElementsMatch(c, []string{"b1", "a3", "c3", "z1"}, values)
	}, patience, 200*time.Millisecond)
}

func TestRequestsGrowWithBrokersNotPartitions(t *testing.T) {
	const partitions, brokers = 1000, 3
	f, cluster := newFakeFixture(t, partitions)
	f.config.Group, f.config.Refresh, f.job.Interval = testserver.Name(), time.Hour, time.Hour
	f.produce(999, "a")
	var requests atomic.Int64
	cluster.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		requests.Add(1)
		return nil, nil, false
	})
	assert.Equal(t, []string{"a"}, f.values())
	assert.Less(t, requests.Load(), int64(20*brokers), "handshakes included")
}

func TestACorruptBatchStopsTheJob(t *testing.T) {
	f, cluster := newFakeFixture(t, 1)
	f.produce(0, "a")
	cluster.ControlKey(kmsg.Fetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		damaged := kmsg.RecordBatch{Length: 49, Magic: 2, CRC: 1}
		resp := req.ResponseKind().(*kmsg.FetchResponse)
		resp.Topics = []kmsg.FetchResponseTopic{{
			TopicID:    req.(*kmsg.FetchRequest).Topics[0].TopicID,
			Partitions: []kmsg.FetchResponseTopicPartition{{RecordBatches: damaged.AppendTo(nil)}},
		}}
		return resp, nil, true
	})
	err := f.failure()
	assert.ErrorIs(t, err, kafka.ErrCorrupt)
	assert.ErrorContains(t, err, "partition "+f.topic+"/0: cannot read the record batch at offset 0")
	assert.Equal(t, []string{"a"}, f.values(), "the failed run must commit nothing")
}

func TestPartitionsShareOneFetchAndTakeTurns(t *testing.T) {
	const partitions, batches = 3, 4
	f, cluster := newFakeFixture(t, partitions, kfake.NumBrokers(1))
	client := f.client(kgo.ProducerLinger(0))
	for i := range partitions * batches {
		testserver.ProduceWith(t, client, f.topic, i%partitions, "x")
	}
	requests := make(chan []kmsg.FetchRequestTopicPartition, 100)
	cluster.ControlKey(kmsg.Fetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		fetch := req.(*kmsg.FetchRequest)
		fetch.MaxBytes = 1 // Every reply is full after one batch.
		requests <- slices.Clone(fetch.Topics[0].Partitions)
		return nil, nil, false
	})
	require.Len(t, f.values(), partitions*batches)

	require.Len(t, requests, partitions*batches)
	for turn := range int64(partitions * batches) {
		asked := <-requests
		assert.Len(t, asked, int(min(partitions, partitions*batches-turn)))
		assert.Equal(t, turn/partitions, asked[0].FetchOffset, "the partition furthest behind goes first")
	}
}
