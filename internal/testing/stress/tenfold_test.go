//go:build chaos && linux

package stress

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testserver"
)

// tenfold runs a job at one size and at ten times that, and takes the best of three runs.
func tenfold(t *testing.T, name string, at func(t *testing.T, scale int) trial) {
	t.Run(name, func(t *testing.T) {
		run := func(scale int) outcome {
			tr := at(t, scale)
			tr.Cap = 4096
			o := tr.run(t)
			t.Logf("%2dx: %v, a head of %d bytes", scale, o, o.Head)
			require.Empty(t, o.Err)
			require.Equal(t, tr.Records, o.Records)
			return o
		}
		// A virtual machine may charge the kernel seconds for memory that it must get back.
		best := func(scale int) outcome {
			return slices.MinFunc([]outcome{run(scale), run(scale), run(scale)}, func(a, b outcome) int { return cmp.Compare(a.CPU, b.CPU) })
		}
		usual, large := best(1), best(10)
		assert.LessOrEqual(t, large.PeakRSS, 10*usual.PeakRSS)
		assert.LessOrEqual(t, large.CPU, 15*usual.CPU, "with half as much again for noise and the caches")
	})
}

func TestTenfold(t *testing.T) {
	tenfold(t, "keys", func(_ *testing.T, scale int) trial { return trial{Job: "short keys", Records: scale * 1_000_000} })
	for _, job := range []string{"panes", "event-time panes"} {
		tenfold(t, job, func(t *testing.T, scale int) trial {
			return trial{Job: job, Size: scale * 360, Records: 2 * scale * 360 * keysPerPane, Store: testserver.Redis(t), Name: testserver.Name()}
		})
	}
	tenfold(t, "connections", func(_ *testing.T, scale int) trial {
		return trial{Job: "sockets", Size: scale * 500, Records: scale * 500 * 10, Text: 100}
	})
	tenfold(t, "line length", func(_ *testing.T, scale int) trial {
		return trial{Job: "sockets", Size: 1, Records: 20, Text: scale * 16 * mib / 10}
	})
	tenfold(t, "partitions", func(t *testing.T, scale int) trial { return filledTopic(t, scale*100) })
}

func filledTopic(t *testing.T, partitions int) trial {
	brokers := testserver.Kafka(t)
	topic, all := testserver.Topic(t, brokers, partitions), make([]*kgo.Record, partitions*200)
	for i := range all {
		all[i] = &kgo.Record{Topic: topic, Partition: int32(i % partitions), Value: make([]byte, 100)}
	}
	testserver.ProduceRecords(t, testserver.KafkaClient(t, brokers, kgo.MaxBufferedRecords(len(all))), all...)
	return trial{Job: "partitions", Brokers: brokers, Topic: topic, Records: len(all)}
}
