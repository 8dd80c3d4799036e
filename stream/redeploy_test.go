package stream_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint/admin"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/window"
)

// A tunedRig is an eventRig whose pipeline has a duration that a deploy can change.
type tunedRig struct {
	*eventRig
	store   state.Store
	setting time.Duration
}

func newTunedRig(t *testing.T, setting time.Duration, pipeline func(events, time.Duration) lines) *tunedRig {
	r := &tunedRig{store: durable(), setting: setting}
	r.eventRig = newEventRig(t, r.store, func(s events) lines { return pipeline(named(s), r.setting) })
	return r
}

func named(s events) events { return s.Filter(func(e event) bool { return e.Key != "" }) }

func (r *tunedRig) deploy(setting time.Duration) {
	r.Crash()
	r.setting = setting
}

// until adds events, takes the watermark to a time, and returns the new results.
func (r *eventRig) until(watermark int, events ...event) []string {
	r.t.Helper()
	r.a.Add(append(events, event{At: watermark + lateness})...)
	r.b.Add(event{At: watermark + lateness})
	return r.ticks(1)
}

// evenWithOdd joins each even N to the odd ones, or else to 0.
func evenWithOdd(s events, span time.Duration) lines {
	odd := s.Filter(func(e event) bool { return !isEven(e) })
	return show(byKey(s.Filter(isEven)).LeftOuterJoinWithin("j", byKey(odd), span, func(a, b int, _ bool) [2]int { return [2]int{a, b} }).Values())
}

func TestACutSpanAppliesToStoredValues(t *testing.T) {
	for _, shards := range []int{0, 2} {
		r := newTunedRig(t, time.Hour, evenWithOdd)
		r.Shard(shards)
		assert.Empty(t, r.until(150, event{"k", 100, 2}, event{"k", 149, 4}))
		r.deploy(time.Second)
		assert.Equal(t, []string{"[2 0]", "[4 1]"}, r.until(160, event{"k", 150, 1}))
		assert.Equal(t, []string{"[6 0]"}, r.until(950, event{"k", 200, 6}, event{"k", 900, 3}))
	}
}

func TestACutSpanBoundsValuesWhoseSpanWasNotRecorded(t *testing.T) {
	r := newTunedRig(t, time.Hour, evenWithOdd)
	assert.Empty(t, r.until(150, event{"k", 100, 2}))
	r.deploy(time.Second)
	edit(t, r.store, func(e *admin.Edit) error { e.After.Entries["j"].Span = nil; return nil })
	assert.Equal(t, []string{"[2 0]", "[6 0]"}, r.until(950, event{"k", 200, 6}, event{"k", 900, 3}))
}

func TestALongerSpanAppliesToStoredValues(t *testing.T) {
	r := newTunedRig(t, time.Minute, evenWithOdd)
	assert.Empty(t, r.until(150, event{"k", 100, 2}))
	r.deploy(10 * time.Minute)
	assert.Empty(t, r.until(300))
	r.Crash() // which must not lengthen it again
	assert.Equal(t, []string{"[2 1]"}, r.until(800, event{"k", 700, 1}, event{"k", 701, 3}))
}

func TestAChangedSpanSurvivesAReshard(t *testing.T) {
	r := newTunedRig(t, time.Minute, evenWithOdd)
	r.Shard(2)
	assert.Empty(t, r.until(150, event{"k", 100, 2}))
	require.NoError(t, r.Stop())
	edit(t, r.store, func(e *admin.Edit) error { return e.Reshard(0) })
	r.Shard(0)
	r.deploy(10 * time.Minute)
	assert.Equal(t, []string{"[2 1]"}, r.until(800, event{"k", 700, 1}, event{"k", 701, 3}))
}

func sessionSums(s events, gap time.Duration) lines {
	return byKey(s).ReduceByKeyAndSession("s", stream.Sum, window.Session(gap)).Map(func(r window.Result[string, int]) string {
		return fmt.Sprint(r.Start.Unix(), r.End.Unix(), r.Value)
	})
}

func TestACutGapAppliesToOpenSessions(t *testing.T) {
	r := newTunedRig(t, time.Hour, sessionSums)
	assert.Empty(t, r.until(150, event{"k", 100, 1}))
	r.deploy(10 * time.Second)
	assert.Equal(t, []string{"100 110 1", "200 210 2"}, r.until(300, event{"k", 200, 2}))
}

func TestALongerGapAppliesToOpenSessions(t *testing.T) {
	r := newTunedRig(t, 2*time.Second, sessionSums)
	assert.Empty(t, r.until(100, event{"k", 100, 1}, event{"k", 104, 2}))
	r.deploy(time.Minute)
	assert.Equal(t, []string{"100 210 7"}, r.until(300, event{"k", 150, 4}))
}

func TestWhatACutEndsAtOnceCountsInAWindowThatIsStillOpen(t *testing.T) {
	for name, pipeline := range map[string]func(events, time.Duration) lines{"join": evenWithOdd, "session": sessionSums} {
		r := newTunedRig(t, time.Hour, func(s events, setting time.Duration) lines {
			all := pipeline(s, setting).Union(show(s))
			return windowed(all.CountByWindow("w", window.Tumbling(time.Minute)))
		})
		assert.Equal(t, []string{"60-120 1"}, r.until(150, event{"k", 100, 2}), name)
		r.deploy(time.Second)
		assert.Equal(t, []string{"120-180 1"}, r.until(300), name)
	}
}

// A sink that has the unfinished batch passes over its repeat, so it would never
// get the sessions that a shorter gap ends, and get again those that a longer keeps.
func TestAGapCannotChangeWhileABatchIsUnfinished(t *testing.T) {
	for _, shards := range []int{0, 2} {
		for _, changed := range []time.Duration{time.Second, 30 * time.Minute} {
			r, paid, gap := newEventRig(t, nil, perMinute), newAccount(), time.Minute
			r.Shard(shards)
			r.Deploy(func(job *stream.Job) {
				timely, late := job.Read("a", r.a).Union(job.Read("b", r.b)).EventTime("time", event.time, stream.Waiting{Lateness: lateness * time.Second})
				sessions := byKey(named(timely)).ReduceByKeyAndSession("s", stream.Sum, window.Session(gap))
				sessions.Map(func(r window.Result[string, int]) int { return r.Value }).Write("out", paid)
				late.Write("late", &r.late)
			})
			r.until(150, event{"early", 100, 1}, event{"later", 140, 10})
			r.a.Add(event{At: 170 + lateness})
			r.b.Add(event{At: 170 + lateness})
			require.NoError(t, r.CrashBeforeCommit())
			require.Equal(t, 1, paid.sum)

			gap = changed
			err := r.Tick()
			assert.ErrorIs(t, err, stream.ErrIncompatible)
			assert.ErrorContains(t, err, `"s" has changed its span or gap from 1m0s to `+changed.String())
			assert.ErrorContains(t, err, "run the earlier code once more and stop it gracefully")

			gap = time.Minute
			require.NoError(t, r.Tick())
			require.NoError(t, r.Stop())
			gap = changed
			r.until(3000)
			assert.Equal(t, 11, paid.sum, "%d shards, a gap of %v", shards, gap)
		}
	}
}

func TestANewTTLAppliesToStoredKeysOnEventTime(t *testing.T) {
	r := newTunedRig(t, time.Minute, func(s events, ttl time.Duration) lines {
		return show(s.Dedupe("d", func(e event) string { return e.Key }, ttl).Map(func(e event) int { return e.At }))
	})
	assert.Equal(t, []string{"100"}, r.until(150, at(100)...))
	r.deploy(10 * time.Minute)
	assert.Equal(t, []string{"701"}, r.until(750, at(700, 701)...))
	r.deploy(time.Second)
	assert.Equal(t, []string{"750", "752"}, r.until(800, at(750, 751, 752)...))
}

func TestAChangedLatenessNeitherLosesNorRepeatsARecord(t *testing.T) {
	wait := 5 * time.Second
	r := newEventRig(t, nil, perMinute)
	r.Deploy(func(job *stream.Job) {
		timely, late := job.Read("a", r.a).Union(job.Read("b", r.b)).EventTime("time", event.time, stream.Waiting{Lateness: wait})
		perMinute(timely).Write("out", &r.out)
		late.Write("late", &r.late)
	})
	assert.Equal(t, []string{"60:1"}, r.both(10, 70))
	r.Crash()
	wait = time.Hour
	assert.Empty(t, r.both(20, 66, 130))
	r.Crash()
	wait = 0
	assert.Equal(t, []string{"120:3"}, r.both(67, 131))
	assert.Equal(t, at(20), slices.Concat(r.late.Records()...))
}
