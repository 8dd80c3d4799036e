package cli

import (
	"errors"
	"fmt"
	"strings"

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
		return openKafka(rest, encoding)
	}
	return nil, fmt.Errorf("-source has the unknown scheme %q; use tcp://, listen:// or kafka://", scheme)
}

func openKafka(address, encoding string) (stream.Source[string], error) {
	config, err := kafkaConfig(address, encoding)
	if err != nil {
		return nil, err
	}
	return kafka.Read(config, kafka.Value), nil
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
