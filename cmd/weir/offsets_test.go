package main

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/source/file"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/stream"
)

func discard[T any](context.Context, stream.Batch[T]) error { return nil }

func TestOffsetsShowsLagAndExports(t *testing.T) {
	c := newCounter(t, 2)
	c.produce(0, "a b c")
	c.requireNext(totals{"a": 1, "b": 1, "c": 1})
	c.produce(0, "d e")
	c.expire(1)

	assert.Equal(t, []string{"SOURCE PARTITION OFFSET", "in " + c.topic + "/0 3", "in " + c.topic + "/1 0", ""}, c.weir("offsets").rows())
	assert.Equal(t, object{
		"source": "in", "partition": c.topic + "/0", "log_start": 1.0, "offset": 3.0, "last_stable": 5.0, "high_watermark": 5.0, "lag": 2.0, "problem": nil,
	}, c.decode[[]object]("offsets" + c.servers())[0])
	assert.Equal(t, fmt.Sprintf("%[1]s,0,3\n%[1]s,1,0\n", c.topic), c.weir("offsets --csv").stdout)

	c.expire(4)
	assert.Contains(t, c.weir("offsets"+c.servers()).stdout, "out of range: the log starts at 4")
	assert.ErrorContains(t, c.failure(), "weir offsets reset --to-earliest")
	c.weir(c.reset("--topic T:0 --to-earliest --keep-state --execute"))
	c.requireNext(totals{"e": 1})
}

func TestLatestAndLagStopAtAnOpenTransaction(t *testing.T) {
	c := newCounter(t, 1)
	c.requireNext(totals{})
	c.produce(0, "a")
	producer := testserver.KafkaClient(t, c.brokers, kgo.TransactionalID(testserver.Name()))
	require.NoError(t, producer.BeginTransaction())
	testserver.ProduceWith(t, producer, c.topic, 0, "b", "c")

	assert.Contains(t, c.weir("offsets"+c.servers()).rows(), "in "+c.topic+"/0 0 0 1 3 1")
	c.weir(c.reset("--all-topics --to-latest --keep-state --execute"))
	require.NoError(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
	testserver.AwaitStable(t, c.brokers, c.topic, 4)
	c.requireNext(totals{"b": 1, "c": 1})
}

func TestResetTargets(t *testing.T) {
	c := newCounter(t, 2)
	start, client := time.Now().Add(-3*time.Hour).Truncate(time.Second), testserver.KafkaClient(t, c.brokers)
	for i, value := range []string{"a", "b", "c"} {
		testserver.ProduceRecords(t, client, &kgo.Record{Topic: c.topic, Value: []byte(value), Timestamp: start.Add(time.Duration(i) * time.Hour)})
	}
	testserver.ProduceRecords(t, client, &kgo.Record{Topic: c.topic, Partition: 1, Value: []byte("x"), Timestamp: start})
	all := totals{"a": 1, "b": 1, "c": 1, "x": 1}
	c.requireNext(all)
	second := start.Add(time.Hour)
	c.now = func() time.Time { return start.Add(3 * time.Hour).In(time.FixedZone("", -5*3600)) }

	for _, step := range []struct {
		flags, note string
		next        totals
	}{
		{"--all-topics --to-earliest", "", all},
		{"--topic T:0 --topic T:1 --to-offset 0", "", all},
		{"--topic T:0 --shift-by -1", "", totals{"c": 1}},
		{"--topic T --shift-by -2", "so it goes to 0 in place of -1", totals{"b": 1, "c": 1, "x": 1}},
		{"--topic T:0,1 --to-offset 2", "so it goes to 1 in place of 2", totals{"c": 1}},
		{"--topic T --shift-by 9223372036854775807", "so it goes to 3", totals{}},
		{"--topic T --to-datetime " + second.UTC().Format("2006-01-02T15:04:05.000"), "/1 has no record that late", totals{"b": 1, "c": 1}},
		{"--topic T --to-datetime " + second.In(time.FixedZone("", 8*3600)).Format(time.RFC3339), "", totals{"b": 1, "c": 1}},
		{"--topic T --by-duration PT1H30M", "", totals{"c": 1}},
		{"--topic T --by-duration 150m", "", totals{"b": 1, "c": 1}},
	} {
		assert.Contains(t, c.weir(c.reset(step.flags+" --clear-state --execute")).stderr, step.note)
		c.requireNext(step.next)
	}
}

func TestResetIsADryRunAndCanBeUndone(t *testing.T) {
	c := newCounter(t, 1)
	c.produce(0, "a b")
	c.requireNext(totals{"a": 1, "b": 1})

	dry := c.weir(c.reset("--topic T --to-earliest"))
	assert.Contains(t, dry.rows(), "in "+c.topic+"/0 2 0")
	assert.Contains(t, dry.stdout, "dry run")
	assert.Contains(t, dry.stderr, "executing needs --keep-state or --clear-state")
	c.refuses(`the job has state in "totals"`, c.reset("--topic T --to-earliest --execute"))
	assert.Equal(t, "Nothing to change.\n", c.weir(c.reset("--topic T --to-latest --keep-state --execute")).stdout)
	assert.Empty(t, c.decode[[]object]("savepoint list"))

	c.undo(c.weir(c.reset("--topic T --to-earliest --clear-state --execute")))
	c.produce(0, "a")
	c.requireNext(totals{"a": 2})

	done := c.decode[object](c.reset("--topic T --to-offset 1 --keep-state --execute"))
	assert.Equal(t, []any{object{"name": "in", "item": c.topic + "/0", "before": 3.0, "after": 1.0}}, done["changes"])
	assert.Equal(t, true, done["executed"])
	c.requireNext(totals{"a": 3, "b": 2})
}

func TestResetSeedsAJobFromAFile(t *testing.T) {
	c := newCounter(t, 2)
	c.produce(0, "a b c")
	c.produce(1, "x y")
	c.stdin = fmt.Sprintf("\ufeffgroup_id;untilOffset;topic;partition\r\ng;2;%[1]s;0\r\ng;1;%[1]s;1\r\n", c.topic)

	c.refuses("to seed a new job, name its source with --source", c.reset("--from-file -"))
	assert.NotContains(t, c.weir(c.reset("--from-file - --source in --execute")).stdout, "undo")
	c.requireNext(totals{"c": 1, "y": 1})

	c.weir(c.reset("--topic T:1 --keep-state --execute --from-file -"))
	c.requireNext(totals{"y": 2})

	exported := c.write("offsets.csv", c.weir("offsets --csv").stdout)
	c.produce(0, "d")
	c.requireNext(totals{"d": 1})
	c.weir(c.reset("--keep-state --execute --from-file"), exported)
	c.requireNext(totals{"d": 2})

	bad := c.write("bad.csv", c.topic+",0,1\n"+c.topic+",1,1.23E+11\n")
	c.refuses(bad+": line 2: the offset 1.23E+11 may have lost digits", c.reset("--from-file"), bad)
	c.refuses("lacks offsets that --topic asks for", c.reset("--topic other --from-file -"))
}

func TestResetAfterATopicIsRecreated(t *testing.T) {
	c := newCounter(t, 3)
	c.produce(0, "a")
	c.produce(2, "a")
	c.requireNext(totals{"a": 2})
	c.weir("savepoint create old")
	testserver.DeleteTopic(t, c.brokers, c.topic)
	require.Eventually(t, func() bool {
		return strings.Contains(c.try(t.Context(), "offsets"+c.servers()).stdout, "the cluster has no such partition")
	}, time.Minute, 10*time.Millisecond)
	testserver.CreateTopic(t, c.brokers, c.topic, 2, nil)
	c.produce(0, "a b")

	assert.Contains(t, c.weir("offsets"+c.servers()).stdout, "re-created")
	c.refuses("cannot be shifted", c.reset("--topic T --shift-by 1"))
	assert.Contains(t, c.weir(c.reset("--topic T:0 --to-earliest --keep-state --execute")).stderr, "will still refuse its old offsets")
	require.ErrorIs(t, c.failure(), kafka.ErrRecreated)

	assert.Contains(t, c.weir(c.reset("--topic T --to-earliest --keep-state --execute")).rows(), "in "+c.topic+"/2 1 -")
	c.requireNext(totals{"a": 3, "b": 1})
	c.refuses("re-created", "rewind --to old"+c.servers())
}

func TestSeveralSources(t *testing.T) {
	c := newCounter(t, 1)
	c.produce(0, "a b")
	log := c.write("log.txt", "line\n")
	run := func() (second []string) {
		job := c.newJob()
		job.Read("first", c.source()).ForEachBatch(discard)
		job.Read("log", file.Read(log)).ForEachBatch(discard)
		job.Read("second", c.source()).ForEachBatch(func(_ context.Context, b stream.Batch[string]) error {
			second = append(second, b.Records...)
			return nil
		})
		require.NoError(t, job.Run(t.Context()))
		return second
	}
	run()

	assert.Contains(t, c.weir("offsets"+c.servers()).rows(), "log "+log+" - 5 - - -")
	assert.Empty(t, c.weir("offsets --csv --source log").stdout)
	c.refuses("export one with --source", "offsets --csv")
	c.refuses(`"first", "second" each read topic`, c.reset("--all-topics --to-earliest"))
	c.refuses(`source "log" does not read Kafka`, c.reset("--topic T --to-earliest --source log"))
	c.weir(c.reset("--all-topics --to-offset 1 --source second --execute"))
	assert.Equal(t, c.topic+",0,2\n", c.weir("offsets --csv --source first").stdout)
	assert.Equal(t, []string{"b"}, run())
}

func TestResetRefusals(t *testing.T) {
	c := newCounter(t, 1)
	c.requireNext(totals{})
	unread := testserver.Topic(t, c.brokers, 1)
	for flags, message := range map[string]string{
		"--topic T":                                         "at least one of the flags",
		"--topic T --to-earliest --to-latest":               "none of the others can be",
		"--to-earliest":                                     "say what to reset",
		"--topic T:x --to-earliest":                         "is not a partition's number",
		"--topic a,b --to-earliest":                         "once for each topic",
		"--topic T:1 --to-earliest":                         "the topic has 1 partition,",
		"--topic missing --to-earliest":                     `the cluster has no topic "missing"`,
		"--topic T --to-offset 1e3":                         "give a whole number",
		"--topic T --to-datetime 08/03/2026":                "write it as in 2026-03-08T17:30:00.000",
		"--topic T --by-duration P1M":                       "write how long ago",
		"--topic T --to-earliest --source totals":           "is a keyed state, not a source",
		"--topic " + unread + " --to-earliest":              "to seed one, name it with --source",
		"--topic " + unread + " --shift-by 1 --source in":   "has no offset in",
		"--topic T --to-latest --sasl PLAIN --sasl-user me": "WEIR_SASL_PASSWORD",
	} {
		c.refuses(message, c.reset(flags))
	}
}
