package monitor_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/cluster"
	"github.com/weirstream/weir/monitor"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

var _ monitor.Job = (*cluster.Job)(nil)

// A member is a job that says it is in a cluster of three shards, and has made a batch.
type member struct {
	*stream.Job
	listeners []func(stream.Report)
	// others is how many shards the other member has: the first ones.
	others int
}

func (m *member) Subscribe(f func(stream.Report)) { m.listeners = append(m.listeners, f) }

func (m *member) Status() stream.Status {
	status, shards := m.Job.Status(), []int{0, 1, 2}
	status.Members = []stream.Member{{Name: hostileKey, Shards: shards[:m.others]}, {Name: "here", Self: true, Shards: shards[m.others:]}}
	status.Condition = stream.KeepingUp
	if m.others == len(shards) {
		status.Condition = stream.Standby
	}
	return status
}

func memberBeside(others int) *monitor.Monitor {
	job := &member{Job: newJob("j", state.Memory()), others: others}
	in := job.Read("in", stream.Queue([]int{1}))
	in.Publish("latest")
	in.MapToPair(func(n int) (int, int) { return n, n }).RunningReduceByKey("sums", stream.Sum).PublishState("sums")
	m := monitor.New(job)
	for _, listen := range job.listeners {
		listen(stream.Report{Shuffled: 2000, Shuffle: time.Second / 2, Operators: []stream.OperatorReport{{Keys: 7}}})
	}
	return m
}

func TestAMemberHasTheMetricsOfItsShards(t *testing.T) {
	m := memberBeside(1)
	metrics := get(m, "/metrics").Body.String()
	for name, value := range map[string]string{"members": "2", "shards": "2", "shuffle_bytes_total": "2000", "shuffle_seconds_total": "0.5"} {
		assert.Contains(t, metrics, "weir_"+name+`{weir_job="j"} `+value+"\n")
	}
	assert.Contains(t, get(m, "/status.json").Body.String(), `"keys":7`)
	requireDocumented(t, m.Collector())
}

func TestAMemberWithNoShardsIsReadyAndHoldsNoState(t *testing.T) {
	m := memberBeside(3)
	assert.Equal(t, [2]int{200, 200}, probes(m))
	status := get(m, "/status.json").Body.String()
	assert.Contains(t, status, `{"name":"here","self":true,"shards":[]}`)
	assert.NotContains(t, status, `"keys":7`)
}

func TestAMemberSaysWhatIsPublishedElsewhere(t *testing.T) {
	for _, name := range []string{"latest", "sums"} {
		assert.NotContains(t, get(memberBeside(0), "/published.json?name="+name).Body.String(), "elsewhere")
		assert.Contains(t, get(memberBeside(1), "/published.json?name="+name).Body.String(), `"elsewhere":true`)
	}
}
