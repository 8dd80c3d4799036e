package cli

import (
	"errors"
	"fmt"
	"strings"
)

// shardBrokers returns the brokers through which shards trade: those of the source.
func (a *App) shardBrokers() ([]string, error) {
	address, isKafka := strings.CutPrefix(a.source, "kafka://")
	switch {
	case a.cluster.Shards < 0:
		return nil, fmt.Errorf("-shards %d is negative; try 4", a.cluster.Shards)
	case a.cluster.Shards == 0 && Given("session"):
		return nil, errors.New("-session needs -shards; without them, -lease says how long a silent job is waited for")
	case a.cluster.Shards == 0:
		return nil, nil
	case a.cluster.SessionTimeout <= 0:
		return nil, fmt.Errorf("-session %v is not positive; try 10s", a.cluster.SessionTimeout)
	case !isKafka:
		return nil, errors.New("shards cannot share a socket or a file, which is on one machine; give -source kafka://host:port/topic, or leave out -shards")
	}
	config, err := kafkaConfig(address, a.encoding)
	return config.Brokers, err
}
