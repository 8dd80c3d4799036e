package kafka_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/source/kafka"
)

func TestOnlyTheGivenPartitionsAreRead(t *testing.T) {
	f := newFixture(t, 3)
	for p, value := range []string{"a", "b", "c"} {
		f.produce(p, value)
	}
	f.config.Topics, f.config.Partitions = nil, map[string][]int{f.topic: {0, 2}}
	assert.ElementsMatch(t, []string{"a", "c"}, f.values())

	f.config.Partitions[f.topic] = []int{3}
	assert.ErrorContains(t, f.failure(), "has no partition 3; check Config.Partitions")
}

// newPatternFixture reads the topics that are named as f.topic and a number.
func newPatternFixture(t *testing.T) *fixture {
	f := newFixture(t, 1)
	f.config.Topics, f.config.Pattern, f.config.Start = nil, f.topic+`-\d+`, kafka.Latest()
	return f
}

func (f *fixture) addTopic(suffix, value string) {
	testserver.CreateTopic(f, f.brokers, f.topic+suffix, 1, nil)
	testserver.Produce(f, f.brokers, f.topic+suffix, 0, value)
}

func TestNewMatchingTopicsAreReadFromTheirStart(t *testing.T) {
	f := newPatternFixture(t)
	f.addTopic("-1", "before the job began")
	f.addTopic("-1-retries", "only a part of its name matches")
	assert.Empty(t, f.values())

	f.addTopic("-2", "added while stopped")
	job := f.follow()
	job.expect("added while stopped")
	f.addTopic("-3", "added while running")
	job.expect("added while running")
	job.stop()
}

func TestAPatternMayMatchNothingAtFirst(t *testing.T) {
	f := newPatternFixture(t)
	assert.Empty(t, f.values())
	f.addTopic("-1", "added while stopped")
	assert.Equal(t, []string{"added while stopped"}, f.values())
}

func TestAPatternOutlivesItsTopicsButNotTheirNames(t *testing.T) {
	f := newPatternFixture(t)
	job := f.follow()
	f.awaitLog("no Kafka topic matches yet")
	f.addTopic("-1", "a")
	job.expect("a")

	testserver.DeleteTopic(t, f.brokers, f.topic+"-1")
	f.awaitLog("a Kafka partition was deleted")
	f.addTopic("-2", "b")
	job.expect("b")
	f.addTopic("-1", "another topic")
	assert.ErrorIs(t, job.wait(), kafka.ErrRecreated)
}

func TestAPatternNeverMatchesALedger(t *testing.T) {
	f, _ := newFakeFixture(t, 1)
	f.config.Topics, f.config.Pattern = nil, ".*"
	f.produce(0, "a")
	testserver.CreateTopic(t, f.brokers, "weir-ledger.job.sink.00000000", 1, nil)
	testserver.Produce(t, f.brokers, "weir-ledger.job.sink.00000000", 0, "a ledger")
	assert.Equal(t, []string{"a"}, f.values())
}
