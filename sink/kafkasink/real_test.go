//go:build real

package kafkasink

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/source/kafka"
)

func lines(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }

func TestJavaAndKcatReadWhatWasCommitted(t *testing.T) {
	f := newFixture(t)
	var want []string
	for compression := range codecs {
		f.config.Compression = compression
		var records []Record
		for i, value := range numbered(2000) {
			headers := []kafka.Header{{Key: "codec", Value: []byte(compression)}}
			records = append(records, Record{Key: []byte(strconv.Itoa(i)), Value: []byte(value), Headers: headers})
			want = append(want, fmt.Sprintf("codec:%s\t%d\t%s", compression, i, value))
		}
		require.NoError(t, f.write(whole, records...))
		f.leaveOpen(f.key)
	}
	require.NoError(t, f.write(whole))
	require.Len(t, f.records(), len(want))
	slices.Sort(want)

	java := testserver.KafkaTool(t, nil, "console-consumer", "--topic", f.config.Topic, "--from-beginning",
		"--isolation-level", "read_committed", "--max-messages", strconv.Itoa(len(want)),
		"--formatter-property", "print.key=true", "--formatter-property", "print.headers=true")
	assert.Equal(t, want, slices.Sorted(slices.Values(lines(java))))

	kcat := testserver.Command(t, nil, "kcat", "-C", "-e", "-b", strings.Join(f.config.Brokers, ","), "-t", f.config.Topic, "-f", `%h\t%k\t%s\n`)
	assert.Equal(t, want, slices.Sorted(slices.Values(lines(strings.ReplaceAll(kcat, "=", ":")))))
}

func TestKeysGoWhereJavasProducerPutsThem(t *testing.T) {
	f := newFixture(t)
	var keys, input []string
	for i := range 200 {
		keys = append(keys, strings.Repeat("键", i%5)+strconv.Itoa(i*i))
		input = append(input, keys[i]+"\tjava")
	}
	testserver.KafkaTool(t, input, "console-producer", "--topic", f.config.Topic, "--reader-property", "parse.key=true")
	require.NoError(t, f.write(keyed, keys...))

	java, ours := map[string]int32{}, map[string]int32{}
	for _, r := range f.records() {
		if string(r.Value) == "java" {
			java[string(r.Key)] = r.Partition
		} else {
			ours[string(r.Key)] = r.Partition
		}
	}
	assert.Len(t, java, len(keys))
	assert.Equal(t, java, ours)
}

func TestTheLedgerOutlivesCompaction(t *testing.T) {
	f := newFixture(t)
	testserver.CreateTopic(t, f.config.Brokers, f.ledgerTopic(), 1, map[string]string{
		"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0", "delete.retention.ms": "0",
	})
	require.NoError(t, f.write(Value, "a"))
	s, batch := f.start(Value, "b")
	require.NoError(t, s.Write(t.Context(), batch))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		f.leaveOpen(f.key) // Aborted in a moment, and rolls a segment.
		ledger, err := f.ledger(s)
		assert.NoError(t, err)
		assert.Equal(t, batch.Ledger.New, ledger)
		assert.Len(c, testserver.Consume(t, f.config.Brokers, f.ledgerTopic(), 1), 1)
	}, time.Minute, 200*time.Millisecond)
}
