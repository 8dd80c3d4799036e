package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/connector/storeurl"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/stream"
)

type (
	totals = map[string]int
	total  = stream.Pair[string, int]
	object = map[string]any
)

// A site is a store with one job, and an operator's shell.
type site struct {
	*testing.T
	env    map[string]string
	stdin  string
	now    func() time.Time
	config stream.Config
	listen func(stream.Report)
}

func newSite(t *testing.T) *site {
	t.Parallel()
	return &site{
		T: t, now: time.Now,
		env:    map[string]string{"WEIR_CHECKPOINT": t.TempDir(), "WEIR_JOB": testserver.Name()},
		config: stream.Config{Interval: 10 * time.Millisecond, Once: true, Lease: -1, Savepoints: -1, Logger: slog.New(slog.DiscardHandler)},
	}
}

// A frozenClock never ticks.
type frozenClock struct{}

func (frozenClock) Now() time.Time                { return time.Unix(0, 0) }
func (frozenClock) At(time.Time) <-chan time.Time { return nil }

func (s *site) newJob() *stream.Job {
	store, err := storeurl.Open(s.env["WEIR_CHECKPOINT"])
	require.NoError(s, err)
	config := s.config
	config.Checkpoint = store
	job := stream.NewJob(s.env["WEIR_JOB"], config)
	if s.listen != nil {
		job.Subscribe(s.listen)
	}
	return job
}

func (s *site) getenv(name string) string { return s.env[name] }

type result struct {
	stdout, stderr string
	status         int
}

// try runs a command line, which it splits at spaces, and then more arguments.
func (s *site) try(ctx context.Context, line string, more ...string) result {
	var stdout, stderr strings.Builder
	a := &app{stdin: strings.NewReader(s.stdin), stdout: &stdout, stderr: &stderr, now: s.now, getenv: s.getenv}
	status := a.run(ctx, append(strings.Fields(line), more...))
	s.Logf("$ weir %s %s\n%s%s", line, strings.Join(more, " "), &stderr, &stdout)
	return result{stdout.String(), stderr.String(), status}
}

func (s *site) weir(line string, more ...string) result {
	s.Helper()
	r := s.try(s.Context(), line, more...)
	require.Zero(s, r.status, r.stderr)
	return r
}

// refuses requires a command to fail, with a message and no result.
func (s *site) refuses(message, line string, more ...string) result {
	s.Helper()
	r := s.try(s.Context(), line, more...)
	assert.Equal(s, 1, r.status, line)
	assert.Contains(s, r.stderr, message)
	assert.Empty(s, r.stdout)
	return r
}

func (s *site) decode[T any](line string, more ...string) (value T) {
	s.Helper()
	require.NoError(s, json.Unmarshal([]byte(s.weir(line+" --json", more...).stdout), &value))
	return value
}

// undo runs the command that a change has printed.
func (s *site) undo(change result) result {
	s.Helper()
	_, command, found := strings.Cut(change.stdout, "To undo it:\n  weir ")
	require.True(s, found, change.stdout)
	return s.weir(command)
}

var padding = regexp.MustCompile(` +`)

// rows is a result with single spaces between cells.
func (r result) rows() []string { return strings.Split(padding.ReplaceAllString(r.stdout, " "), "\n") }

// A counter is a job that counts the values in a topic.
type counter struct {
	*site
	brokers []string
	topic   string
	// extend, if set, adds to the job.
	extend func(stream.Stream[string])
}

func newCounter(t *testing.T, partitions int) *counter {
	s, brokers := newSite(t), testserver.Kafka(t)
	return &counter{site: s, brokers: brokers, topic: testserver.Topic(t, brokers, partitions)}
}

func (c *counter) produce(partition int, values string) {
	testserver.Produce(c, c.brokers, c.topic, partition, strings.Fields(values)...)
}

func (c *counter) source() stream.Source[string] {
	return kafka.Read(kafka.Config{Brokers: c.brokers, Topics: []string{c.topic}}, kafka.Value)
}

// attempt returns the new totals of the values that the job reads.
func (c *counter) attempt(ctx context.Context) (totals, error) {
	job, got := c.newJob(), totals{}
	values := job.Read("in", c.source())
	stream.CountByValue(values).RunningReduceByKey("totals", stream.Sum).ForEachBatch(func(_ context.Context, b stream.Batch[total]) error {
		for _, t := range b.Records {
			got[t.Key] = t.Value
		}
		return nil
	})
	if c.extend != nil {
		c.extend(values)
	}
	return got, job.Run(ctx)
}

func (c *counter) requireNext(want totals) {
	c.Helper()
	got, err := c.attempt(c.Context())
	require.NoError(c, err)
	require.Equal(c, want, got)
}

func (c *counter) failure() error {
	c.Helper()
	_, err := c.attempt(c.Context())
	require.Error(c, err)
	return err
}

func (c *counter) servers() string {
	return " --bootstrap-server " + strings.Join(c.brokers, ",") + " "
}

// reset returns a command line in which T stands for the topic.
func (c *counter) reset(flags string) string {
	return "offsets reset" + c.servers() + strings.ReplaceAll(flags, "--topic T", "--topic "+c.topic)
}

// expire removes the records of partition 0 before offset, as retention would.
func (c *counter) expire(offset int64) {
	req := kmsg.NewPtrDeleteRecordsRequest()
	req.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: c.topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: offset}}}}
	resp, err := req.RequestWith(c.Context(), testserver.KafkaClient(c, c.brokers))
	require.NoError(c, err)
	require.NoError(c, kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode))
}

func (s *site) write(name, text string) string {
	path := s.TempDir() + "/" + name
	require.NoError(s, os.WriteFile(path, []byte(text), 0o600))
	return path
}
