package cli

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/connector/mysqlurl"
	"github.com/weirstream/weir/internal/connector/storeurl"
	"github.com/weirstream/weir/source/file"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/source/socket"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

var errCredentials = errors.New("-source takes no user name or password")

func openSource(address, encoding string) (stream.Source[string], error) {
	scheme, rest, isURL := strings.Cut(address, "://")
	switch {
	case address == "-":
		return file.Stdin().WithEncoding(encoding), nil
	case !isURL:
		return file.Read(address).WithEncoding(encoding), nil
	case strings.Contains(rest, "@"):
		return nil, errCredentials
	case scheme == "tcp":
		return socket.Dial(rest).WithEncoding(encoding), nil
	case scheme == "listen":
		return socket.Listen(rest).WithEncoding(encoding), nil
	case scheme == "kafka":
		config, err := kafkaConfig(rest, encoding)
		return kafka.Read(config, kafka.Value), err
	}
	return nil, fmt.Errorf("-source has the unknown scheme %q; use tcp://, listen:// or kafka://", scheme)
}

func kafkaConfig(address, encoding string) (config kafka.Config, err error) {
	brokers, topic, _ := strings.Cut(address, "/")
	switch {
	case strings.Contains(address, "@"):
		return config, errCredentials
	case brokers == "" || topic == "":
		return config, errors.New("-source needs a broker and a topic, as in kafka://localhost:9092/queries")
	case encoding != "":
		return config, errors.New("-encoding is for files and sockets; Kafka's values are read as UTF-8")
	}
	return kafka.Config{Brokers: strings.Split(brokers, ","), Topics: []string{topic}}, nil
}

func openStore(address string) (state.Store, error) {
	if address == "" {
		return state.Memory(), nil
	}
	return storeurl.Open(address)
}

// MySQL opens the database of the -mysql flag, and runs schema's statements.
func (a *App) MySQL(address string, schema ...string) *sql.DB {
	db, err := mysqlurl.Open(address)
	if err != nil {
		a.Exit(fmt.Errorf("-mysql: %w", err))
	}
	for _, statement := range schema {
		if _, err := db.Exec(statement); err != nil {
			a.Exit(fmt.Errorf("-mysql: creating the tables: %w", err))
		}
	}
	return db
}

// shardBrokers returns the brokers through which shards send messages, which are those of the
// source.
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
