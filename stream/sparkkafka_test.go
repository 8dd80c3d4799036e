//go:build chaos

package stream_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/internal/shard/kafkashuffle"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

// Each case has a checkpoint of its own, so it passes over the others' letters.
func TestSparkConformanceThroughKafka(t *testing.T) {
	client := kafkawire.NewClient(kafkawire.Cluster{Brokers: testserver.Kafka(t), Timeout: kafkawire.DefaultTimeout})
	defer client.Close()
	topic := kafkashuffle.NewTopic(client, testserver.Name(), 3)
	require.NoError(t, topic.Prepare(t.Context()))
	for _, c := range sparkCases(t) {
		store := struct {
			state.Store
			*kafkashuffle.Topic
		}{state.Fake(), topic}
		assert.Equal(t, c.Want, c.run(t, stream.Config{Checkpoint: store}, 3, (*streamtest.Harness).Tick), c.Name)
	}
}
