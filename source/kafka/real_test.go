//go:build real

package kafka_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testserver"
	"github.com/weirstream/weir/source/kafka"
)

// Java frames snappy and lz4 in ways of its own.
func TestRecordsFromKafkasOwnProducer(t *testing.T) {
	f := newFixture(t, 2)
	for _, codec := range []string{"gzip", "snappy", "lz4", "zstd"} {
		want := numbered(codec+" 热搜", 5000)
		producer := exec.CommandContext(t.Context(), "../../scripts/kafka-tool", "console-producer",
			"--topic", f.topic, "--compression-codec", codec, "--batch-size", "200000")
		producer.Stdin = strings.NewReader(strings.Join(want, "\n"))
		output, err := producer.CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.Equal(t, want, slices.Sorted(slices.Values(f.values())), codec)
	}
}

func TestLogAppendTimeIsTheBrokers(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, testserver.Kafka(t), 1, map[string]string{"message.timestamp.type": "LogAppendTime"})
	f.produceRecords(&kgo.Record{Timestamp: time.UnixMilli(1000)})

	records, err := f.drain(kafka.Whole)
	require.NoError(t, err)
	require.Len(t, records, 1)
	assert.Greater(t, records[0].Time.Year(), 1970)
}

func TestACompactedTopic(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, testserver.Kafka(t), 1, map[string]string{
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
		f.checkpoint = t.TempDir()
		values, err := f.drain(kafka.Value)
		require.NoError(c, err)
		assert.ElementsMatch(c, []string{"b1", "a3", "c3", "z1"}, values)
	}, patience, 200*time.Millisecond)
}
