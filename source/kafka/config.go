package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// Config says what to read. Only Brokers and Topics are required.
type Config struct {
	// Brokers holds the host:port of one or more brokers, through which the
	// rest are found. Spark's bootstrap.servers.
	Brokers []string

	// Topics are read in full: every partition, including those added later.
	// They must exist, since the source never creates one.
	Topics []string

	// Timeout is how long a broker may take to answer a question about a topic,
	// and how long a starting job waits for every partition to have a leader.
	// A running job waits for ever. The default is 10 s.
	Timeout time.Duration

	// Refresh is how often to look for new partitions, at the cost of one small
	// request. The default is 5 s.
	Refresh time.Duration

	// MaxBatchBytes is the most that one compressed record batch may expand to.
	// A larger one stops the job. The default is 128 MiB, and a worker may need
	// a few times that while it decompresses such a batch.
	MaxBatchBytes int
}

func (c Config) withDefaults() Config {
	c.Brokers = slices.Clone(c.Brokers)
	c.Topics = distinct(c.Topics)
	c.Timeout = cmp.Or(c.Timeout, 10*time.Second)
	c.Refresh = cmp.Or(c.Refresh, 5*time.Second)
	c.MaxBatchBytes = cmp.Or(c.MaxBatchBytes, 128<<20)
	return c
}

func distinct(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// validate reports every mistake at once.
func (c Config) validate() error {
	var mistakes []error
	require := func(ok bool, format string, args ...any) {
		if !ok {
			mistakes = append(mistakes, fmt.Errorf(format, args...))
		}
	}
	require(len(c.Brokers) > 0, "Config.Brokers is empty; name a broker, such as \"localhost:9092\"")
	for _, broker := range c.Brokers {
		require(isHostPort(broker), "broker %q is not a host:port, such as \"localhost:9092\"", broker)
	}
	require(len(c.Topics) > 0, "Config.Topics is empty; name a topic to read")
	for _, topic := range c.Topics {
		require(topicName.MatchString(topic), "%q is not a topic's name, which is 1 to 249 of a-z, A-Z, 0-9, '.', '_' and '-'", topic)
	}
	require(c.Timeout > 0, "Config.Timeout is %v; make it positive, or leave it out", c.Timeout)
	require(c.Refresh > 0, "Config.Refresh is %v; make it positive, or leave it out", c.Refresh)
	require(c.MaxBatchBytes > 0, "Config.MaxBatchBytes is %d; make it positive, or leave it out", c.MaxBatchBytes)
	return errors.Join(mistakes...)
}

func isHostPort(address string) bool {
	host, port, err := net.SplitHostPort(address)
	if err != nil || host == "" {
		return false
	}
	_, err = strconv.ParseUint(port, 10, 16)
	return err == nil
}
