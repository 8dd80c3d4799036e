package kafka

import (
	"cmp"
	"crypto/tls"
	"maps"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/connector/kafkawire"
)

// Config says what to read. It needs Brokers, and one of Topics, Pattern and
// Partitions.
type Config struct {
	// Brokers holds the host:port of one or more brokers, through which the
	// rest are found. Spark's bootstrap.servers.
	Brokers []string

	// TLS turns TLS on: new(tls.Config) trusts the system's roots, and
	// Certificates makes it mutual.
	TLS *tls.Config

	// SASL is the login, if the brokers need one.
	SASL SASL

	// Topics are read in full: every partition, including those added later.
	// They must exist, since the source never creates one. Spark's Subscribe.
	Topics []string

	// Pattern is a regular expression. Every topic whose whole name matches is
	// read, including those created later. Spark's SubscribePattern.
	Pattern string

	// Partitions, by topic, are read and no others. Spark's Assign.
	Partitions map[string][]int

	// Start says where to begin when the checkpoint has no position: [Earliest]
	// by default. Partitions that appear later are always read from their start.
	Start Start

	// Group is a consumer group that is told the job's offsets after each commit,
	// for Kafka's tools to show. A job with no checkpoint at all also resumes from
	// it. The job does not join the group, which must have no members.
	Group string

	// SkipLost makes the job count records that retention removed before it read
	// them, and go on. By default it stops. Spark's failOnDataLoss=false.
	SkipLost bool

	// MaxRate is the most records to read in a second, from all partitions
	// together. By default there is no limit, and memory needs none.
	MaxRate int

	// Timeout is how long a broker may take to answer a question about a topic,
	// and how long a starting job waits for every partition to have a leader.
	// A running job waits for ever. The default is 10 s.
	Timeout time.Duration

	// Refresh is how often to look for new partitions and topics, at the cost of
	// one request. The default is 5 s.
	Refresh time.Duration

	// MaxBatchBytes is the most that one compressed record batch may expand to.
	// A larger one stops the job. The default is 128 MiB, and a worker may need
	// a few times that while it decompresses such a batch.
	MaxBatchBytes int
}

func (c Config) withDefaults() Config {
	c.Brokers = slices.Clone(c.Brokers)
	c.Timeout = cmp.Or(c.Timeout, kafkawire.DefaultTimeout)
	c.Refresh = cmp.Or(c.Refresh, 5*time.Second)
	c.MaxBatchBytes = cmp.Or(c.MaxBatchBytes, kafkawire.DefaultMaxBatchBytes)
	return c
}

func (c Config) cluster() kafkawire.Cluster {
	return kafkawire.Cluster{Brokers: c.Brokers, TLS: c.TLS, SASL: c.SASL, Timeout: c.Timeout}
}

func (c Config) check() kafkawire.Mistakes {
	m := c.cluster().Check()
	ways := min(len(c.Topics), 1) + min(len(c.Pattern), 1) + min(len(c.Partitions), 1)
	m.Require(ways > 0, "Config.Topics is empty; name a topic to read, or set Pattern or Partitions")
	m.Require(ways < 2, "Config has more than one of Topics, Pattern and Partitions; keep one")
	for _, topic := range c.Topics {
		m.RequireTopic(topic)
	}
	_, err := regexp.Compile(c.Pattern)
	m.Require(err == nil, "Config.Pattern is not a regular expression: %w", err)
	for _, topic := range slices.Sorted(maps.Keys(c.Partitions)) {
		indexes := c.Partitions[topic]
		m.RequireTopic(topic)
		m.Require(len(indexes) > 0 && slices.Min(indexes) >= 0 && slices.Max(indexes) <= math.MaxInt32,
			"Config.Partitions has %v for topic %q; list its partitions, which count from 0", indexes, topic)
	}
	m.Require(c.MaxRate >= 0, "Config.MaxRate is %d; make it positive, or leave it out", c.MaxRate)
	m.Require(c.Refresh > 0, "Config.Refresh is %v; make it positive, or leave it out", c.Refresh)
	m.Require(c.MaxBatchBytes > 0, "Config.MaxBatchBytes is %d; make it positive, or leave it out", c.MaxBatchBytes)
	return m
}

// A SASL is a way to log in, for a source or a sink: [Plain], [ScramSHA256] or
// [ScramSHA512]. The zero value is none. Printing one never shows its password.
type SASL = kafkawire.SASL

// Plain logs in with PLAIN, which sends the password as it is. Use it with TLS.
func Plain(user, password string) SASL { return kafkawire.Plain(user, password) }

// ScramSHA256 logs in with SCRAM-SHA-256.
func ScramSHA256(user, password string) SASL { return kafkawire.ScramSHA256(user, password) }

// ScramSHA512 logs in with SCRAM-SHA-512.
func ScramSHA512(user, password string) SASL { return kafkawire.ScramSHA512(user, password) }
