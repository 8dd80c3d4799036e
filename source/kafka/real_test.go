//go:build real

package kafka_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/source/kafka"
)

// Java frames snappy and lz4 in ways of its own.
func TestRecordsFromKafkasOwnProducer(t *testing.T) {
	f := newFixture(t, 2)
	for _, codec := range []string{"gzip", "snappy", "lz4", "zstd"} {
		want := numbered(codec+" 热搜", 5000)
		testserver.KafkaTool(t, want, "console-producer", "--topic", f.topic, "--compression-codec", codec, "--batch-size", "200000")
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

func TestRecordsFromKcat(t *testing.T) {
	f := newFixture(t, 1)
	kcat := []string{"kcat", "-P", "-b", strings.Join(f.brokers, ","), "-t", f.topic}
	for _, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		want := numbered(codec+" 热搜", 5000)
		testserver.Command(t, want, append(kcat, "-z", codec)...)
		assert.Equal(t, want, slices.Sorted(slices.Values(f.values())), codec)
	}

	testserver.Command(t, []string{"gone:"}, append(kcat, "-K", ":", "-Z", "-H", "from=kcat")...)
	records, err := f.drain(kafka.Whole)
	require.NoError(t, err)
	require.Len(t, records, 1)
	assert.Equal(t, "gone", string(records[0].Key))
	assert.Nil(t, records[0].Value)
	assert.Equal(t, []kafka.Header{{Key: "from", Value: []byte("kcat")}}, records[0].Headers)
}

func TestKafkasOwnToolShowsTheJobsLag(t *testing.T) {
	f := newFixture(t, 1)
	f.config.Group = testserver.Name()
	f.produce(0, "a", "b", "c")
	f.values()
	f.produce(0, "d")
	table := testserver.KafkaTool(t, nil, "consumer-groups", "--describe", "--group", f.config.Group)
	assert.Regexp(t, f.topic+` +0 +3 +4 +1 `, table, "partition, offset, end and lag")
}

func TestAJobTakesOverFromKafkasOwnConsumer(t *testing.T) {
	f, group := newFixture(t, 1), testserver.Name()
	f.produce(0, "a", "b", "c")
	read := testserver.KafkaTool(t, nil, "console-consumer", "--topic", f.topic, "--group", group, "--from-beginning", "--max-messages", "2")
	require.Equal(t, "a\nb\n", read)
	f.config.Start = kafka.Committed(group)
	assert.Equal(t, []string{"c"}, f.values())
}

func TestACompactedTopic(t *testing.T) {
	t.Parallel()
	readsACompactedTopic(t, testserver.Kafka(t), func() {})
}
