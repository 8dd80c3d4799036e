package stream_test

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

// alarms sets each key's timer to its value in seconds: 0 clears it, and -1
// leaves it alone. It emits the keys whose timers fire.
func alarms(s stream.Stream[count]) lines {
	return stream.AsKeyed(s).MapWithState("alarms", func(_ string, at int, s *stream.State[int]) string {
		if at > 0 {
			s.SetTimer(time.Unix(int64(at), 0))
		} else if at == 0 {
			s.ClearTimer()
		}
		return ""
	}).OnTimer(func(key string, _ *stream.State[int]) string { return key }).
		Filter(func(key string) bool { return key != "" }).Sort(strings.Compare)
}

func TestTimersAreDurableAndFireOnce(t *testing.T) {
	r := newRig(t, stream.Config{}, alarms)
	r.tick(count{"due", 3}, count{"cleared", 3}, count{"moved", 3}, count{"left", 3}, count{"sooner", 9}, count{"while down", 50}, count{"never", math.MaxInt32 << 8})
	r.Crash()
	assert.Equal(t, []string{"sooner"}, r.tick(count{"sooner", 1}))
	assert.Equal(t, []string{"due", "left"}, r.tick(count{"cleared", 0}, count{"moved", 4}, count{"left", -1}))
	r.Crash()
	assert.Equal(t, []string{"moved"}, r.tick())
	r.Skip(time.Minute)
	assert.Equal(t, []string{"while down"}, r.tick())
	r.Crash()
	assert.Empty(t, r.tick())
}

func TestATimerWaitsForTheRestOfItsTick(t *testing.T) {
	r := newRig(t, stream.Config{}, alarms)
	r.tick(count{"a", 2})
	r.in.Add(count{"other", -1})
	require.NoError(t, r.Stop()) // an early batch at tick 2
	assert.Empty(t, r.last())
	assert.Empty(t, r.tick(count{"a", 3}))
}

func TestATimerCanSetTheNext(t *testing.T) {
	r := newRig(t, stream.Config{}, func(s lines) stream.Stream[int] {
		again := func(_ string, s *stream.State[int]) int {
			n, _ := s.Get()
			s.Set(n + 1)
			s.SetTimer(s.Time())
			return n
		}
		return words(s).MapWithState("s", func(key string, _ int, s *stream.State[int]) int { return again(key, s) }).OnTimer(again).Stream
	})
	assert.Equal(t, []int{0, 1}, r.tick("a"))
	assert.Equal(t, []int{2}, r.tick())
}

func TestATimerWithNoHandlerIsAnError(t *testing.T) {
	r := newRig(t, stream.Config{}, func(s lines) stream.Stream[int] {
		return words(s).MapWithState("s", func(_ string, n int, s *stream.State[int]) int { s.SetTimer(s.Time()); return n }).Stream
	})
	r.in.Add("a")
	assert.ErrorContains(t, r.Tick(), "add OnTimer")
}

func TestANewTTLAppliesToStoredKeys(t *testing.T) {
	var ttl time.Duration
	r := newRig(t, stream.Config{}, func(s lines) stream.Stream[count] {
		totals := words(s).UpdateStateByKey("totals", addUp)
		if ttl > 0 {
			totals.WithTTL(ttl)
		}
		return totals.Sort(stream.ByKey).Stream
	})
	redeploy := func(d time.Duration) { r.Crash(); ttl = d }
	r.tick("old")
	redeploy(math.MaxInt64)
	r.tick() // the TTL of "old" begins at 2
	r.tick("new")
	redeploy(3 * time.Second)
	assert.Equal(t, []count{{"new", 1}, {"old", 1}}, r.tick())
	assert.Equal(t, []count{{"new", 1}}, r.tick())
	redeploy(0)
	assert.Equal(t, []count{{"new", 1}}, r.tick())
}

func TestTheCostOfABatchFollowsTheKeysThatItTouches(t *testing.T) {
	store, calls := &faultyStore{Store: state.Fake()}, 0
	r := newRig(t, stream.Config{Checkpoint: store, Workers: 1}, func(s lines) stream.Stream[int] {
		return words(s).MapWithState("s", func(_ string, n int, s *stream.State[int]) int {
			calls++
			s.Set(n)
			return n
		}).WithTTL(time.Hour).Stream
	})
	for i := range 20000 {
		r.in.Add(strconv.Itoa(i))
	}
	r.tick()
	assert.Less(t, store.written(func() { r.tick("7") }), 40)
	assert.Zero(t, store.written(func() { r.tick() }))
	assert.Equal(t, 20001, calls)
}

func TestStatefulMapsKeepRecordsInOrder(t *testing.T) {
	r := newRig(t, stream.Config{Workers: 4}, func(s stream.Stream[int]) stream.Stream[int] {
		return s.Dedupe("seen", func(n int) int { return n }, time.Hour).
			MapToPair(func(n int) (int, int) { return n % 7, n }).
			MapWithState("last", func(_, n int, last *stream.State[int]) int {
				before, _ := last.Get()
				last.Set(n)
				return before
			}).Stream
	})
	var want []int
	for n := range 10000 {
		r.in.Add(n, n)
		want = append(want, max(n-7, 0))
	}
	assert.True(t, slices.Equal(want, r.tick()))
}

func TestAReduceMayMergeInPlace(t *testing.T) {
	type tally = map[string]int
	merge := func(a, b tally) tally { a["n"] += b["n"]; return a }
	r := newRig(t, stream.Config{Workers: 1}, func(s stream.Stream[int]) stream.Stream[int] {
		kept := s.MapToPair(func(n int) (bool, tally) { return true, tally{"n": n} }).Window("w", seconds(3, 1))
		return kept.ReduceByKey(merge).Values().Union(kept.Values().Reduce(merge)).Map(func(sum tally) int { return sum["n"] })
	})
	assert.Equal(t, []int{3, 3}, r.tick(1, 2))
	assert.Equal(t, []int{3, 3}, r.tick())
}

func TestAnotherBranchsWindowDoesNotExpireStateBeforeTheBacklog(t *testing.T) {
	r := newRig(t, stream.Config{}, func(s lines) lines {
		s.CountByWindow("unrelated", seconds(8, 1)).Count()
		return s.Dedupe("seen", same, 3*time.Second)
	})
	r.tick("a")
	r.Skip(10 * time.Second)
	assert.Empty(t, r.tick("a"))
}
