package stream_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint/admin"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
	"github.com/weirstream/weir/window"
)

const today = 1_000_000 // what the clock says, in seconds

// An eventRig has two inputs, a lateness of 5 s and an idle time of 10 s.
type eventRig struct {
	*streamtest.Harness
	t      *testing.T
	a, b   *streamtest.Input[event]
	out    streamtest.Output[string]
	late   streamtest.Output[event]
	report stream.Report
	shown  int
	// standsStill leaves FollowClock at its default.
	standsStill bool
}

func newEventRig(t *testing.T, store state.Store, pipeline func(events) lines) *eventRig {
	r := &eventRig{t: t}
	r.Harness = streamtest.New(stream.Config{Checkpoint: store, Workers: 2})
	r.Subscribe(func(report stream.Report) { r.report = report })
	r.a, r.b = r.Input[event](), r.Input[event]()
	r.Skip(today * time.Second)
	r.Deploy(func(job *stream.Job) {
		timely, late := job.Read("a", r.a).Union(job.Read("b", r.b)).
			EventTime("time", event.time, stream.Waiting{Lateness: 5 * time.Second, Idle: 10 * time.Second, FollowClock: !r.standsStill})
		pipeline(timely).Sort(strings.Compare).Write("out", &r.out)
		late.Write("late", &r.late)
	})
	t.Cleanup(r.Crash)
	return r
}

func at(seconds ...int) (all []event) {
	for _, s := range seconds {
		all = append(all, event{"k", s, 1})
	}
	return all
}

// ticks runs some, and returns what is new in the output.
func (r *eventRig) ticks(n int) []string {
	r.t.Helper()
	for range n {
		require.NoError(r.t, r.Tick())
	}
	all := slices.Concat(r.out.Records()...)
	defer func() { r.shown = len(all) }()
	return all[r.shown:]
}

func (r *eventRig) both(seconds ...int) []string {
	r.a.Add(at(seconds...)...)
	r.b.Add(event{At: seconds[len(seconds)-1]})
	return r.ticks(1)
}

func countsOver(spec window.Spec) func(events) lines {
	return func(s events) lines {
		named := s.Filter(func(e event) bool { return e.Key != "" })
		return byKey(named).ReduceByKeyAndWindow("w", stream.Sum, spec).Values().Transform(func(b stream.Batch[int]) (all []string) {
			for _, n := range b.Records {
				all = append(all, fmt.Sprint(b.Time.Unix(), ":", n, map[bool]string{true: " so far"}[b.Early]))
			}
			return all
		})
	}
}

var perMinute = countsOver(window.Tumbling(time.Minute))

func TestLateAndFutureRecordsAreSetAsideAndCounted(t *testing.T) {
	r := newEventRig(t, nil, perMinute)
	assert.Empty(t, r.both(0, 59, 64))
	assert.Equal(t, []string{"60:3"}, r.both(59, 65))
	r.a.Add(event{At: 59}, event{At: today + 7200}, event{At: -1}, event{At: -62135596800}, event{At: 1 << 50})
	assert.Empty(t, r.both(60, 65))
	assert.Len(t, slices.Concat(r.late.Records()...), 5)
	assert.Equal(t, 5, r.report.Late)
	assert.EqualValues(t, 60, r.report.Watermark.Unix())
}

func TestAStrayTimeMovesNothing(t *testing.T) {
	r := newEventRig(t, nil, perMinute)
	r.b.Add(at(90_000)...)
	r.a.Add(at(10, 90_000, 12)...)
	r.ticks(1)
	assert.EqualValues(t, 7, r.report.Watermark.Unix(), "in a backlog")
	r.both(today + 500)
	r.both(today + 600)
	assert.Equal(t, r.Now().Add(-5*time.Second), r.report.Watermark, "a little ahead of the clock")
}

func TestASilentPartitionHoldsTimeBackUntilItIsIdle(t *testing.T) {
	r := newEventRig(t, nil, perMinute)
	r.both(1)
	for second := range 9 {
		r.a.Add(at(100 + second)...)
		require.Empty(t, r.ticks(1))
	}
	r.a.Add(at(110)...)
	assert.Equal(t, []string{"60:1"}, r.ticks(1))
}

func silences(s events) lines {
	return byKey(s).MapWithState("m", func(_ string, _ int, state *stream.State[bool]) []string {
		state.SetTimer(state.Time().Add(5 * time.Minute))
		return nil
	}).OnTimer(func(key string, _ *stream.State[bool]) []string { return []string{key} }).FlatMap(slices.Clone)
}

func TestTimeGoesOnWhenAllIsQuietButNotThroughDowntime(t *testing.T) {
	r := newEventRig(t, nil, silences)
	r.a.Add(at(today)...)
	assert.Empty(t, r.ticks(100))
	r.Skip(time.Hour)
	assert.Empty(t, r.ticks(30), "the heartbeats of that hour may be yet to come")
	for second := today + 240; second < today+3700; second += 240 {
		r.a.Add(at(second)...)
	}
	assert.Empty(t, r.ticks(310))
	assert.Equal(t, []string{"k"}, r.ticks(10))
}

func TestEarlyUpdatesShowAWindowThatHasChanged(t *testing.T) {
	r := newEventRig(t, nil, countsOver(window.Tumbling(time.Minute).WithEarlyUpdates()))
	assert.Equal(t, []string{"60:2 so far"}, r.both(1, 2))
	assert.Empty(t, r.ticks(1))
	assert.Equal(t, []string{"60:3 so far", "120:1 so far"}, r.both(58, 61))
	assert.Equal(t, []string{"60:4", "120:2 so far"}, r.both(59, 70))

	r = newEventRig(t, nil, countsOver(window.Sliding(time.Minute, 30*time.Second).WithEarlyUpdates()))
	assert.Equal(t, []string{"30:1 so far"}, r.both(29, 31))
	assert.Equal(t, []string{"30:1", "60:3 so far"}, r.both(40))
}

func TestEarlyUpdatesShowAnOpenSession(t *testing.T) {
	r := newEventRig(t, nil, func(s events) lines {
		return byKey(s).ReduceByKeyAndSession("s", stream.Sum, window.Session(time.Minute).WithEarlyUpdates()).
			Filter(func(r window.Result[string, int]) bool { return r.Key != "" }).
			Map(func(r window.Result[string, int]) string { return fmt.Sprint(r.End.Unix(), r.Value, r.Early) })
	})
	assert.Equal(t, []string{"62 2 true"}, r.both(1, 2))
	assert.Equal(t, []string{"160 1 true", "62 2 false"}, r.both(100))
}

func TestAJobWithNoCheckpointFlushesEventTime(t *testing.T) {
	for name, c := range eventCases {
		all := []event{{"a", 7, 2}, {"b", 8, 4}, {"a", 9, 1}, {"b", 30, 6}, {"a", 31, 3}}
		out, job := new(streamtest.Output[string]), stream.NewJob("j", stream.Config{Checkpoint: state.Memory()})
		timely, late := job.Read("in", stream.Queue(all)).EventTime("time", event.time, stream.Waiting{Lateness: time.Hour})
		c.pipeline(timely).Write("out", out)
		late.Count()
		require.NoError(t, job.Run(t.Context()))
		want := c.naive(all)
		if name == "timers" { // the end of the input is no silence
			want = []string{"a11 2", "b10 1"}
		}
		assert.ElementsMatch(t, want, slices.Concat(out.Records()...), name)
	}
}

func TestDroppingAllThatFollowsEventTimeStartsItAfresh(t *testing.T) {
	store := durable()
	r := newEventRig(t, store, perMinute)
	r.both(1000)
	r.Crash()
	edit(t, store, func(e *admin.Edit) error { _ = e.Drop("w"); return e.Drop("time") })
	r.both(1)
	assert.Equal(t, []string{"60:1"}, r.both(65))
}

func TestEventTimeMistakes(t *testing.T) {
	minute, sink := window.Tumbling(time.Minute), func(context.Context, stream.Batch[count]) error { return nil }
	for want, build := range map[string]func(plain, timely events) counts{
		"lost their event times": func(_, s events) counts {
			return byKey(s).ReduceByKey(stream.Sum).ReduceByKeyAndWindow("w", stream.Sum, minute)
		},
		"in a union":                 func(p, s events) counts { return byKey(s.Union(p)).Window("w", minute) },
		"early updates need":         func(p, _ events) counts { return byKey(p).Window("w", minute.WithEarlyUpdates()) },
		"put EventTime before it":    func(p, s events) counts { return byKey(p).JoinWithin("j", byKey(s), 0, stream.Sum) },
		"follow different clocks":    func(p, s events) counts { return byKey(p).Window("a", minute).Union(byKey(s).Window("b", minute)) },
		"late records would be lost": func(p, _ events) counts { s, _ := p.EventTime("t2", event.time, stream.Waiting{}); return byKey(s) },
		"must know each record's partition": func(_, s events) counts {
			s, _ = s.Window("w", minute).EventTime("t2", event.time, stream.Waiting{})
			return byKey(s)
		},
		`each early update of "w"`: func(_, s events) counts {
			return byKey(s).Window("w", minute.WithEarlyUpdates()).RunningReduceByKey("r", stream.Sum).Keyed
		},
	} {
		job := stream.NewJob("j", stream.Config{Checkpoint: state.Memory()})
		plain := job.Read("in", stream.Queue[event]())
		timely, late := plain.EventTime("t", event.time, stream.Waiting{})
		late.Count()
		build(plain, timely).ForEachBatch(sink)
		assert.ErrorContains(t, job.Check(t.Context()), want)
	}
}

func TestByDefaultAStalledProducerLosesNothing(t *testing.T) {
	r := newEventRig(t, nil, countsOver(window.Tumbling(time.Minute)))
	r.standsStill = true
	r.a.Add(at(10, 20)...)
	assert.Empty(t, r.ticks(300))
	r.a.Add(at(21, 22, 70)...)
	assert.Equal(t, []string{"60:4"}, r.ticks(1))
	assert.Empty(t, slices.Concat(r.late.Records()...))
}

func TestOneFastClockMakesNoOneLate(t *testing.T) {
	r := newEventRig(t, nil, countsOver(window.Tumbling(time.Minute)))
	r.a.Add(at(today-100, today-99, today-98, today+20*60)...)
	r.b.Add(at(today, today, today)...)
	r.ticks(1)
	r.a.Add(at(today-97, today-96)...)
	r.ticks(1)
	assert.Empty(t, slices.Concat(r.late.Records()...))
}

type adder struct{ streamtest.Output[count] }

func (*adder) Adds() bool { return true }

func TestEarlyUpdatesAreNotAddedUp(t *testing.T) {
	r := newEventRig(t, nil, func(s events) lines {
		sums := byKey(s).ReduceByKeyAndWindow("w", stream.Sum, window.Tumbling(time.Minute).WithEarlyUpdates())
		sums.Write("adder", new(adder))
		return show(sums.Stream)
	})
	assert.ErrorContains(t, r.Tick(), `it would take each early update of "w" for new records`)
}

func TestAWholeNumberOfChunksCanWaitThroughARestart(t *testing.T) {
	r := newEventRig(t, durable(), func(s events) lines {
		pairs := s.MapToPair(func(event) (string, int) { return "k", 1 })
		return pairs.MapWithState("seen", func(key string, _ int, _ *stream.State[int]) string { return key }).Stream
	})
	r.a.Add(slices.Repeat(at(100), 512)...)
	r.ticks(1)
	r.Crash()
	r.a.Add(at(200)...)
	r.b.Add(at(200)...)
	r.ticks(2)
	assert.Len(t, slices.Concat(r.out.Records()...), 512)
}
