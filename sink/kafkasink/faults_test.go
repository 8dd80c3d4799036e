package kafkasink

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/stream"
)

func newFakeFixture(t *testing.T) (*fixture, *kfake.Cluster) {
	t.Parallel()
	cluster := testserver.FakeKafka(t)
	return fixtureOn(t, cluster.ListenAddrs()), cluster
}

var errHangUp = errors.New("the broker hangs up")

func TestEachRequestMayBeLost(t *testing.T) {
	for _, key := range []kmsg.Key{kmsg.AddPartitionsToTxn, kmsg.Produce, kmsg.EndTxn} {
		t.Run(key.Name(), func(t *testing.T) {
			f, cluster := newFakeFixture(t)
			s, batch := f.start(keyed, numbered(10)...)
			cluster.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, errHangUp, true })

			err := s.Write(t.Context(), batch)
			require.ErrorContains(t, err, "it closed the connection")
			require.False(t, retry.IsPermanent(err))
			require.NoError(t, s.Write(t.Context(), batch))
			assert.ElementsMatch(t, batch.Records, f.values())
		})
	}
}

func TestACommitWhoseReplyIsLostIsNotRepeated(t *testing.T) {
	f, cluster := newFakeFixture(t)
	s, batch := f.start(Value, "once")
	lost := make(chan *kmsg.EndTxnRequest, 1)
	cluster.ControlKey(kmsg.EndTxn.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		lost <- req.(*kmsg.EndTxnRequest)
		return nil, errHangUp, true
	})
	require.Error(t, s.Write(t.Context(), batch))
	resp, err := (<-lost).RequestWith(t.Context(), testserver.KafkaClient(t, f.config.Brokers))
	require.NoError(t, err)
	require.Zero(t, resp.ErrorCode)

	assert.ErrorIs(t, s.Write(t.Context(), batch), stream.ErrLedgerConflict)
	assert.Equal(t, []string{"once"}, f.values())
}

func TestRoutineTroubleIsNoError(t *testing.T) {
	f, cluster := newFakeFixture(t)
	s, batch := f.start(keyed, numbered(10)...)
	require.NoError(t, s.Write(t.Context(), batch))

	cluster.ShufflePartitionLeaders()
	cluster.RehashCoordinators()
	busy := cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.AddPartitionsToTxn}, Err: kerr.ConcurrentTransactions, Count: 3})
	batch.Ledger.Old = batch.Ledger.New
	require.NoError(t, s.Write(t.Context(), batch))
	assert.Equal(t, 3, busy.Hits())
	assert.Len(t, f.values(), 20)
}

func TestTheOldestBrokerThatCanCreateALedger(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, testserver.FakeKafka(t, kfake.MaxVersions(kversion.V2_4_0())).ListenAddrs())
	require.NoError(t, f.write(Value, "a"))
	require.NoError(t, f.write(Value, "b"))
	assert.Equal(t, []string{"a", "b"}, f.values())
}

func TestARefusedPermissionIsPermanent(t *testing.T) {
	f, cluster := newFakeFixture(t)
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: f.config.Topic, Err: kerr.TopicAuthorizationFailed, Count: -1})
	err := f.write(Value, "a")
	assert.True(t, retry.IsPermanent(err))
	assert.ErrorContains(t, err, "Topic Authorization Failed")
}

func TestTheLedgerIsFoundWithoutReadingItsLog(t *testing.T) {
	f, cluster := newFakeFixture(t)
	require.NoError(t, f.write(Value, "a"))
	history := make([]*kgo.Record, 1000)
	for i := range history {
		history[i] = &kgo.Record{Topic: f.ledgerTopic(), Key: []byte(f.key), Value: []byte("old")}
	}
	testserver.ProduceRecords(t, testserver.KafkaClient(t, f.config.Brokers), history...)
	s, batch := f.start(Value, "b")
	require.NoError(t, s.Write(t.Context(), batch))

	var early atomic.Bool
	cluster.ControlKey(kmsg.Fetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if req.(*kmsg.FetchRequest).Topics[0].Partitions[0].FetchOffset < 990 {
			early.Store(true)
		}
		return nil, nil, false
	})
	ledger, err := f.ledger(s)
	require.NoError(t, err)
	assert.Equal(t, batch.Ledger.New, ledger)
	assert.False(t, early.Load())
}
