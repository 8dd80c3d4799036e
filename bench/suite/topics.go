package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log"
	"maps"
	"slices"
	"strings"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	partitions = 8
	// flushEvery is a count of messages, so that timing cannot change the batches.
	flushEvery = 100_000
)

var (
	errNoKafka   = errors.New("it needs WEIR_TEST_KAFKA; run it with `make bench-large`")
	errNoServers = errors.New("it needs WEIR_TEST_KAFKA and WEIR_TEST_REDIS; run it with `make bench-peers`")
)

func (s *suite) brokerList() []string { return strings.Split(s.brokers, ",") }

func (s *suite) admin() *kafkago.Client { return &kafkago.Client{Addr: kafkago.TCP(s.brokerList()...)} }

// topic returns a topic that holds some messages.
func (s *suite) topic(ctx context.Context, m messages) (string, error) {
	if s.brokers == "" {
		return "", errNoKafka
	}
	if name, filled := s.topics[m.name]; filled {
		return name, nil
	}
	name := "bench-" + rand.Text()
	log.Printf("filling a topic from %s", m.name)
	created, err := s.admin().CreateTopics(ctx, &kafkago.CreateTopicsRequest{
		Topics: []kafkago.TopicConfig{{Topic: name, NumPartitions: partitions, ReplicationFactor: 1}},
	})
	if err != nil {
		return "", err
	}
	if err := cmp.Or(created.Errors[name], s.fill(ctx, name, m)); err != nil {
		s.delete(context.WithoutCancel(ctx), name)
		return "", err
	}
	s.topics[m.name] = name
	flushDisks()
	return name, nil
}

// fill deals the messages out to the partitions, in batches of 256 KiB at most.
func (s *suite) fill(ctx context.Context, topic string, m messages) error {
	client, err := kgo.NewClient(
		kgo.SeedBrokers(s.brokerList()...),
		kgo.DefaultProduceTopic(topic),
		kgo.RecordPartitioner(m.partitioner),
		kgo.ProducerBatchCompression(kgo.Lz4Compression()),
		kgo.ProducerBatchMaxBytes(256<<10),
		kgo.ManualFlushing(),
		kgo.MaxBufferedRecords(flushEvery),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	first := kgo.AbortingFirstErrPromise(client)
	err = m.each(func(record *kgo.Record) error {
		client.Produce(ctx, record, first.Promise())
		if client.BufferedProduceRecords() < flushEvery {
			return nil
		}
		return client.Flush(ctx)
	})
	if err := cmp.Or(err, client.Flush(ctx)); err != nil {
		return err
	}
	return first.Err()
}

func (s *suite) deleteTopics(ctx context.Context) {
	if len(s.topics) > 0 {
		s.delete(ctx, slices.Collect(maps.Values(s.topics))...)
		clear(s.topics)
	}
}

func (s *suite) delete(ctx context.Context, topics ...string) {
	if _, err := s.admin().DeleteTopics(ctx, &kafkago.DeleteTopicsRequest{Topics: topics}); err != nil {
		log.Printf("the topics %v are left behind: %v", topics, err)
	}
}
