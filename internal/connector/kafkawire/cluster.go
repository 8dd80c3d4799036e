package kafkawire

import (
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Cluster is the part of a Config that the source and the sink share.
type Cluster struct {
	Brokers []string
	TLS     *tls.Config
	SASL    SASL
	// Timeout is how long a broker may take to answer any request but a fetch or a produce request.
	Timeout time.Duration
}

// DefaultTimeout is the Timeout of a Config that leaves it out.
const DefaultTimeout = 10 * time.Second

// These are the prefixes of the topics that Weir creates for sinks' ledgers and clusters' shuffles.
const (
	LedgerPrefix  = "weir-ledger."
	ShufflePrefix = "weir-shuffle."
)

var notInTopicNames = regexp.MustCompile(`[^a-zA-Z0-9-]`)

// TopicFor returns the name of Weir's own topic for a subject, such as a ledger key. The name is
// part of the stored format. Its hash tells apart subjects that are equal once the characters that
// Kafka forbids have been replaced.
func TopicFor(prefix, subject string) string {
	hash := sha256.Sum256([]byte(subject))
	return fmt.Sprintf("%s%.200s.%x", prefix, notInTopicNames.ReplaceAllString(subject, "."), hash[:4])
}

// Mistakes collects what is wrong with a Config, to report it all at once.
type Mistakes []error

// Require adds a mistake unless ok.
func (m *Mistakes) Require(ok bool, format string, args ...any) {
	if !ok {
		*m = append(*m, fmt.Errorf(format, args...))
	}
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// RequireTopic adds a mistake unless Kafka allows the name.
func (m *Mistakes) RequireTopic(name string) {
	m.Require(topicName.MatchString(name), "%q is not a topic's name, which is 1 to 249 of a-z, A-Z, 0-9, '.', '_' and '-'", name)
}

// Err returns nil if there are no mistakes.
func (m Mistakes) Err() error { return errors.Join(m...) }

// Check returns the mistakes in c.
func (c Cluster) Check() (m Mistakes) {
	m.Require(len(c.Brokers) > 0, "Config.Brokers is empty; name a broker, such as \"localhost:9092\"")
	for i, broker := range c.Brokers {
		if strings.Contains(broker, "@") { // Quoting it could show a password.
			m.Require(false, "Config.Brokers[%d] holds a login; give only host:port there, and set Config.SASL", i)
			continue
		}
		m.Require(isHostPort(broker), "broker %q is not a host:port, such as \"localhost:9092\"", broker)
	}
	m.Require(c.SASL.mechanism == nil || c.SASL.complete, "Config.SASL has an empty user name or password")
	m.Require(c.Timeout > 0, "Config.Timeout is %v; make it positive, or leave it out", c.Timeout)
	return m
}

func isHostPort(address string) bool {
	host, port, err := net.SplitHostPort(address)
	if err != nil || host == "" {
		return false
	}
	_, err = strconv.ParseUint(port, 10, 16)
	return err == nil
}

// expects describes, for an error message, the kind of listener that c can connect to.
func (c Cluster) expects() string {
	switch hasTLS, hasSASL := c.TLS != nil, c.SASL.mechanism != nil; {
	case hasTLS && hasSASL:
		return "with TLS and SASL, and takes this login"
	case hasTLS:
		return "with TLS and without SASL"
	case hasSASL:
		return "with SASL and without TLS, and takes this login"
	}
	return "without TLS or SASL, or else set Config.TLS or Config.SASL"
}
