package kafkasink

import (
	"cmp"
	"crypto/tls"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/source/kafka"
)

// Config says where to write. Only Brokers and Topic are required.
type Config struct {
	// Brokers holds the host:port of one or more brokers, through which the
	// rest are found.
	Brokers []string

	// TLS and SASL are as in [kafka.Config].
	TLS  *tls.Config
	SASL kafka.SASL

	// Topic must exist, since the sink never creates it.
	Topic string

	// Compression is LZ4 by default.
	Compression Compression

	// BatchBytes is the most that one record batch holds before compression,
	// unless a single record is larger. Keep it below the topic's
	// max.message.bytes. The default is 512 KiB.
	BatchBytes int

	// LedgerTopic is the compacted topic that keeps the ledger. It is created if
	// it is missing. By default each sink of each job has one to itself, named
	// weir-ledger.JOB.SINK.HASH, or one for each shard. Sinks and shards may share
	// one, but one that starts then waits for the others' open transactions.
	LedgerTopic string

	// Timeout is how long a broker may take to answer a request that carries no records, and how
	// long replicas may take to copy records. The default is 10 s.
	Timeout time.Duration

	// TransactionTimeout is how long one batch may take to write. It is also how
	// long a job that dies in mid-batch, and is not restarted, holds up the
	// topic's readers. The default is one minute. Java's transaction.timeout.ms.
	TransactionTimeout time.Duration
}

// A Compression is a way to compress record batches.
type Compression string

// These are the values of Java's compression.type.
const (
	None   Compression = "none"
	Gzip   Compression = "gzip"
	Snappy Compression = "snappy"
	LZ4    Compression = "lz4"
	Zstd   Compression = "zstd"
)

var codecs = map[Compression]kafkawire.Codec{
	None: kafkawire.Uncompressed, Gzip: kafkawire.Gzip, Snappy: kafkawire.Snappy, LZ4: kafkawire.LZ4, Zstd: kafkawire.Zstd,
}

func (c Config) withDefaults() Config {
	c.Brokers = slices.Clone(c.Brokers)
	c.Compression = cmp.Or(c.Compression, LZ4)
	c.BatchBytes = cmp.Or(c.BatchBytes, 512<<10)
	c.Timeout = cmp.Or(c.Timeout, kafkawire.DefaultTimeout)
	c.TransactionTimeout = cmp.Or(c.TransactionTimeout, time.Minute)
	return c
}

func (c Config) cluster() kafkawire.Cluster {
	return kafkawire.Cluster{Brokers: c.Brokers, TLS: c.TLS, SASL: c.SASL, Timeout: c.Timeout}
}

func (c Config) check() kafkawire.Mistakes {
	m := c.cluster().Check()
	m.Require(c.Topic != "", "Config.Topic is empty; name the topic to write")
	for _, topic := range []string{c.Topic, c.LedgerTopic} {
		if topic != "" {
			m.RequireTopic(topic)
		}
	}
	m.Require(c.LedgerTopic == "" || c.LedgerTopic != c.Topic, "Config.LedgerTopic is the output's topic; name another, or leave it out")
	_, known := codecs[c.Compression]
	m.Require(known, "Config.Compression is %q; use none, gzip, snappy, lz4 or zstd", c.Compression)
	m.Require(c.BatchBytes > 0, "Config.BatchBytes is %d; make it positive, or leave it out", c.BatchBytes)
	m.Require(c.TransactionTimeout >= time.Millisecond, "Config.TransactionTimeout is %v; try time.Minute", c.TransactionTimeout)
	return m
}
