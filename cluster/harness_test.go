package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/cluster"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

const (
	partitions = 4
	patience   = time.Minute
	poll       = 10 * time.Millisecond
)

// A session never times out unless a test shortens it to one of these.
const (
	// briefSession is for a test that passes however often members drop out.
	briefSession = time.Second
	// steadySession is for one that waits out a session, but must keep its members.
	steadySession = 3 * time.Second
)

// A rig is a job that keeps running totals of the words in a topic.
type rig struct {
	*testing.T
	name, topic string
	config      cluster.Config
	job         stream.Config
	store       state.Store
	producer    *kgo.Client
	want        map[string]int
	// sinking is held by a test that makes the sink slow.
	sinking sync.Mutex

	mu     sync.Mutex
	totals map[string]int
}

func newRig(t *testing.T, shards int) *rig {
	t.Parallel()
	brokers := testserver.Kafka(t)
	return &rig{
		T: t, name: testserver.Name(), topic: testserver.Topic(t, brokers, partitions), store: state.Fake(),
		config:   cluster.Config{Shards: shards, Brokers: brokers, SessionTimeout: patience},
		producer: testserver.KafkaClient(t, brokers), want: map[string]int{}, totals: map[string]int{},
	}
}

func (r *rig) lines(job *stream.Job) stream.Stream[string] {
	return job.Read("lines", kafka.Read(kafka.Config{Brokers: r.config.Brokers, Topics: []string{r.topic}}, kafka.Value))
}

func (r *rig) build(job *stream.Job) {
	r.lines(job).
		FlatMap(strings.Fields).
		MapToPair(func(word string) (string, int) { return word, 1 }).
		RunningReduceByKey("totals", stream.Sum).
		ForEachBatch(func(_ context.Context, batch stream.Batch[stream.Pair[string, int]]) error {
			r.sinking.Lock()
			defer r.sinking.Unlock()
			r.mu.Lock()
			defer r.mu.Unlock()
			for _, total := range batch.Records {
				r.totals[total.Key] = max(r.totals[total.Key], total.Value)
			}
			return nil
		})
}

// produce writes lines to every partition.
func (r *rig) produce() {
	for p := range partitions {
		line := fmt.Sprintf("all all part%d fresh%d", p, len(r.want))
		testserver.ProduceWith(r, r.producer, r.topic, p, line)
		for word := range strings.FieldsSeq(line) {
			r.want[word]++
		}
	}
}

func (r *rig) got() map[string]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.totals)
}

// flows checks that new input comes through, with exact totals.
func (r *rig) flows() {
	r.Helper()
	r.produce()
	require.EventuallyWithT(r, func(c *assert.CollectT) { assert.Equal(c, r.want, r.got()) }, patience, poll)
}

// A member stands for a process.
type member struct {
	*cluster.Job
	store  *flakyStore
	builds atomic.Int64
	log    lockedLog
	stop   context.CancelFunc
	// wait returns Run's error.
	wait func() error
}

func (r *rig) join() *member { return r.joinWith(r.build) }

func (r *rig) joinWith(build func(*stream.Job)) *member {
	m := &member{store: &flakyStore{Store: r.store}}
	config := r.job
	config.Interval, config.Checkpoint, config.Logger = 50*time.Millisecond, m.store, slog.New(slog.NewTextHandler(&m.log, nil))
	m.Job = cluster.NewJob(r.name, config, r.config, func(job *stream.Job) { m.builds.Add(1); build(job) })
	ctx, stop := context.WithTimeout(context.Background(), 2*patience)
	ended := make(chan error, 1)
	go func() { ended <- m.Run(ctx) }()
	m.stop, m.wait = stop, sync.OnceValue(func() error { return <-ended })
	r.Cleanup(func() {
		if err := m.leave(); r.Failed() {
			r.Logf("a member ended with %v:\n%s", err, &m.log)
		}
	})
	return m
}

func (m *member) leave() error {
	m.stop()
	return m.wait()
}

// settles waits until a member keeps up, and sees members with so many shards.
func (r *rig) settles(m *member, shards ...int) {
	r.Helper()
	require.EventuallyWithT(r, func(c *assert.CollectT) {
		var sizes []int
		status := m.Status()
		for _, other := range status.Members {
			sizes = append(sizes, len(other.Shards))
		}
		assert.ElementsMatch(c, shards, sizes)
		assert.Contains(c, []stream.Condition{stream.KeepingUp, stream.Standby}, status.Condition)
	}, patience, poll)
}

// A flakyStore can be cut off from one member.
type flakyStore struct {
	state.Store
	cut, wiped atomic.Bool
}

var errCut = errors.New("the store is cut off")

func (s *flakyStore) Head(ctx context.Context, job string) ([]byte, error) {
	if s.cut.Load() {
		return nil, errCut
	}
	if s.wiped.Load() {
		return nil, state.ErrNotFound
	}
	return s.Store.Head(ctx, job)
}

func (s *flakyStore) Swap(ctx context.Context, job string, swap state.Swap) error {
	if s.cut.Load() {
		return errCut
	}
	if s.wiped.Load() && swap.Old != nil {
		return state.ErrConflict
	} else if s.wiped.Load() {
		return nil
	}
	return s.Store.Swap(ctx, job, swap)
}

func (s *flakyStore) List(ctx context.Context, job string) ([]string, error) {
	if s.wiped.Load() {
		return nil, nil
	}
	return s.Store.List(ctx, job)
}

type lockedLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *lockedLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// An idle source has no partitions.
type idle struct{}

func (idle) Read(ctx context.Context, _ *stream.Feed[string]) error             { <-ctx.Done(); return nil }
func (idle) Replay(context.Context, []stream.Range, *stream.Feed[string]) error { return nil }
func (idle) Splits() bool                                                       { return true }

func discard(context.Context, stream.Batch[int]) error { return nil }
