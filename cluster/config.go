package cluster

import (
	"cmp"
	"crypto/tls"
	"reflect"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/state"
)

// Config says how a job is spread. The zero value is one process, with no Kafka.
type Config struct {
	// Shards is how many parts the job has, and so the most processes that it can
	// use: at most 1,024. Each adds to the cost of every batch. `weir reshard`
	// changes it for a job that has run.
	Shards int

	// Brokers, TLS and SASL are as in [kafka.Config]. They need not be the input's.
	Brokers []string
	TLS     *tls.Config
	SASL    kafka.SASL

	// SessionTimeout is how long a process may be silent, or unable to reach the
	// store, before its shards go to others. The whole job waits that long after a
	// crash. The default is 10 s, and brokers allow 6 s at least unless they are
	// set otherwise. Java's session.timeout.ms.
	SessionTimeout time.Duration
}

func (c Config) withDefaults() Config {
	c.Brokers = slices.Clone(c.Brokers)
	c.SessionTimeout = cmp.Or(c.SessionTimeout, 10*time.Second)
	return c
}

func (c Config) kafka() kafkawire.Cluster {
	return kafkawire.Cluster{Brokers: c.Brokers, TLS: c.TLS, SASL: c.SASL, Timeout: kafkawire.DefaultTimeout}
}

func (c Config) check(store state.Store) error {
	m := c.kafka().Check()
	m.Require(c.Shards > 0 && c.Shards <= shard.Most, "Config.Shards is %d; give 1 to %d, or 0 for one process", c.Shards, shard.Most)
	m.Require(c.SessionTimeout >= 100*time.Millisecond, "Config.SessionTimeout is %v; try 10*time.Second", c.SessionTimeout)
	m.Require(state.Durable(store) && reflect.TypeOf(store) != reflect.TypeOf(state.Dir("")),
		"a shard must find its checkpoint from any machine, so it cannot be in memory or a folder; use Redis, SQL, HBase, ZooKeeper or S3")
	return m.Err()
}
