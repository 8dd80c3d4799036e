package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/window"
)

// eventTime is out of order by up to two seconds. A partition's last record is
// so much later that it completes everything else.
func eventTime(r record) time.Time {
	if r.Offset == perPartition-1 {
		return time.Unix(1000, 0)
	}
	return time.Unix(10+r.Offset-r.Offset%2*3, 0)
}

// eventJob sends the results of every operator on event time through one window.
func (p *process) eventJob() *stream.Job {
	job := stream.NewJob("simulated", p.config())
	records, late := job.Read("in", source{p}).EventTime("time", eventTime, stream.Waiting{Lateness: 2 * time.Second, Idle: -1})
	late.Map(func(r record) int { panic(fmt.Sprint(r, " is late")) }).Count()

	words := records.Filter(func(r record) bool { return r.Offset < perPartition-1 }).Map(func(r record) string { return r.Word })
	pairs := words.MapToPair(one)
	sessions := pairs.ReduceByKeyAndSession("sessions", stream.Sum, window.Session(2*time.Second)).
		MapToPair(func(r window.Result[string, int]) (string, int) { return "session of " + r.Key, r.Value * r.Value })
	fresh := words.Dedupe("seen", strings.Clone, 2*time.Second).MapToPair(one)
	joined := pairs.LeftOuterJoinWithin("joined", fresh, time.Second, func(_, n int, _ bool) int { return 100 + 1000*n })

	pairs.Union(sessions, joined).ReduceByKeyAndWindow("window", stream.Sum, window.Sliding(8*time.Second, 4*time.Second)).
		Sort(stream.ByKey).Write("window out", p.sink("window"))
	return job
}

func (w *world) eventWindows() (windows []string) {
	for _, batch := range w.sinks["window"].batches {
		windows = append(windows, fmt.Sprint(batch.Time.Unix(), batch.Records))
	}
	return windows
}

// onEventTime expects of a world the windows that an undisturbed one gives.
func onEventTime(t *testing.T) scenario {
	calm := new(world)
	require.NoError(t, scenario{(*process).eventJob, func(*world) {}}.simulate(t, calm))
	want := calm.eventWindows()
	require.Len(t, want, 5)
	return scenario{(*process).eventJob, func(w *world) {
		if got := w.eventWindows(); !slices.Equal(got, want) {
			w.complain("the windows are %v, not %v", got, want)
		}
	}}
}
