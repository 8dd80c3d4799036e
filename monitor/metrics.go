package monitor

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weirstream/weir/stream"
)

// A metric describes one family of series. Its labels come from the pipeline's
// code and never from its data, so their number is bounded.
type metric struct {
	name, help string
	kind       prometheus.ValueType
	labels     []string
}

// catalogue holds every metric but the histogram.
var catalogue []*metric

func define(kind prometheus.ValueType, name, help string, labels ...string) *metric {
	m := &metric{"weir_" + name, help, kind, labels}
	catalogue = append(catalogue, m)
	return m
}

const (
	counter = prometheus.CounterValue
	gauge   = prometheus.GaugeValue
)

var (
	condition   = define(gauge, "condition", "1 for the job's condition, and 0 for the others.", "condition")
	interval    = define(gauge, "batch_interval_seconds", "The time between batches.")
	batches     = define(counter, "batches_total", "Batches committed.")
	lastCommit  = define(gauge, "last_commit_timestamp_seconds", "When the last batch was committed.")
	watermark   = define(gauge, "watermark_timestamp_seconds", "The job's event time.")
	late        = define(counter, "late_records_total", "Records that event time set aside.")
	deadLetters = define(counter, "dead_letters_total", "Records that TryRead or TryMap set aside.")

	memberCount = define(gauge, "members", "Processes in the cluster, as this one sees it.")
	shardCount  = define(gauge, "shards", "Shards that this process has been given.")
	shuffled    = define(counter, "shuffle_bytes_total", "Bytes sent to other shards, before compression.")
	shuffleTime = define(counter, "shuffle_seconds_total", "Time spent exchanging messages with other shards, by the slowest shard here in each batch.")

	sourceRecords    = define(counter, "source_records_total", "Records read and committed.", "source")
	sourceRejected   = define(counter, "source_rejected_records_total", "Records that a source dropped.", "source")
	sourceLosses     = define(counter, "source_losses_total", "Times that a source found input gone before it could be read.", "source")
	sourcePartitions = define(gauge, "source_partitions", "Partitions that a source reads.", "source")
	sourceLag        = define(gauge, "source_lag", "Offsets yet to be committed, over all partitions.", "source")
	sourceMaxLag     = define(gauge, "source_max_partition_lag", "Offsets yet to be committed in the partition furthest behind.", "source")

	operatorLabels = []string{"operator", "kind", "name"}
	operatorIn     = define(counter, "operator_records_in_total", "Records that an operator took.", operatorLabels...)
	operatorOut    = define(counter, "operator_records_out_total", "Records that an operator gave.", operatorLabels...)
	stateKeys      = define(gauge, "operator_state_keys", "Keys or records that an operator holds.", operatorLabels...)
	stateBytes     = define(gauge, "operator_state_bytes", "The size of an operator's state in the checkpoint.", operatorLabels...)
)

var conditions = []stream.Condition{
	stream.Starting, stream.Standby, stream.Restoring, stream.KeepingUp, stream.CatchingUp, stream.Blocked, stream.Ended,
}

// A scrape is a function that reports the value of one series.
type scrape func(m *metric, value float64, labels ...string)

func (put scrape) job(status stream.Status, totals tally) {
	for _, c := range conditions {
		var value float64
		if c == status.Condition {
			value = 1
		}
		put(condition, value, string(c))
	}
	put(interval, status.Interval.Seconds())
	put(batches, float64(totals.Batches))
	put(late, float64(totals.Late))
	put(deadLetters, float64(totals.DeadLetters))
	put.timestamp(lastCommit, totals.LastCommit)
	put.timestamp(watermark, status.Watermark)
}

func (put scrape) cluster(status stream.Status, totals tally) {
	put(memberCount, float64(len(status.Members)))
	put(shardCount, float64(len(ownShards(status))))
	put(shuffled, float64(totals.Shuffled))
	put(shuffleTime, totals.ShuffleTime)
}

func (put scrape) timestamp(m *metric, t time.Time) {
	if !t.IsZero() {
		put(m, float64(t.UnixMilli())/1000)
	}
}

func (put scrape) operator(index int, op operator) {
	labels := []string{strconv.Itoa(index), op.Kind, op.Name}
	put(operatorIn, float64(op.In), labels...)
	put(operatorOut, float64(op.Out), labels...)
	put(stateKeys, float64(op.Keys), labels...)
	put(stateBytes, float64(op.Bytes), labels...)
}

func (put scrape) source(op operator, partitions []stream.PartitionStatus) {
	var count, lag, most int64
	for _, p := range partitions {
		if p.Source == op.Name {
			count++
			lag += p.Lag
			most = max(most, p.Lag)
		}
	}
	put(sourceRecords, float64(op.Out), op.Name)
	put(sourceRejected, float64(op.Rejected), op.Name)
	put(sourceLosses, float64(op.Losses), op.Name)
	put(sourcePartitions, float64(count), op.Name)
	put(sourceLag, float64(lag), op.Name)
	put(sourceMaxLag, float64(most), op.Name)
}
