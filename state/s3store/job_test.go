package s3store_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

type count = stream.Pair[string, int]

// A counter is a job with one stateful operator. It has no lease, so all its requests are its batches'.
type counter struct {
	*streamtest.Harness
	in  *streamtest.Input[count]
	out streamtest.Output[count]
}

func newCounter(store state.Store) *counter {
	c := &counter{Harness: streamtest.New(stream.Config{Checkpoint: store})}
	c.in = c.Input[count]()
	c.Deploy(func(j *stream.Job) {
		stream.AsKeyed(j.Read("in", c.in)).RunningReduceByKey("totals", stream.Sum).Write("out", &c.out)
	})
	return c
}

func (c *counter) run(t *testing.T, batches int) {
	for range batches {
		c.in.Add(count{Key: "a", Value: 1})
		require.NoError(t, c.Tick())
	}
}

// The table of requests in docs/stores.md rests on these counts.
func TestRequestsOfABatch(t *testing.T) {
	const batches = 200
	address, server := testserver.S3(t), newProxy(t)
	c := newCounter(open(t, address))
	c.run(t, 1)
	server.take()
	c.run(t, batches)
	counts := server.take()
	require.NoError(t, c.Stop())
	t.Logf("%d batches made %v", batches, counts)

	const slack = batches / 4 // for merges and savepoints
	assert.InDelta(t, 2*batches, counts["swap"], 2)
	assert.GreaterOrEqual(t, counts["put"], batches)
	assert.LessOrEqual(t, counts["put"]+counts["get"]+counts["delete"], batches+slack)
	assert.Zero(t, counts["list"]+counts["head"])
}

func TestAJobIsExactThroughLostRepliesAndACrash(t *testing.T) {
	address, server := testserver.S3(t), newProxy(t)
	c := newCounter(open(t, address))
	c.run(t, 2)
	server.set(onFirst(3, "swap", loseReply))
	c.run(t, 2)
	c.Crash()
	c.run(t, 1)
	records := c.out.Records()
	require.NoError(t, c.Stop())
	assert.Equal(t, []count{{Key: "a", Value: 5}}, records[len(records)-1])
}
