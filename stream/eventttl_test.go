package stream_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/stream"
)

// totalling has the operators that take records as they arrive, each keeping a sum.
var totalling = map[string]func(counts) stream.Stateful[string, int]{
	"RunningReduceByKey": func(s counts) stream.Stateful[string, int] { return s.RunningReduceByKey("totals", stream.Sum) },
	"UpdateStateByKey":   func(s counts) stream.Stateful[string, int] { return s.UpdateStateByKey("totals", addUp) },
}

func TestASlowerPartitionDoesNotShortenATTL(t *testing.T) {
	for name, total := range totalling {
		r := newEventRig(t, nil, func(s events) lines {
			return show(total(byKey(named(s))).WithTTL(time.Minute).StateSnapshots().Values())
		})
		r.a.Add(event{"k", 1000, 100})
		r.ticks(1)
		r.b.Add(event{"k", 100, 1})
		r.ticks(1)
		r.b.Add(event{At: 205})
		r.ticks(1)
		r.a.Add(event{"k", 1010, 1000})
		assert.Equal(t, []string{"1101"}, r.ticks(1), name)
	}
}

func TestAnInitialKeysTTLBeginsWithEventTime(t *testing.T) {
	initial := map[string]int{"old": 7}
	expired := map[string]func(counts) counts{
		"MapWithState": func(s counts) counts {
			mapped := s.MapWithState("m", func(string, int, *stream.State[int]) int { return 0 }).WithInitial(initial).WithTTL(time.Minute)
			mapped.Count()
			return mapped.Expired()
		},
	}
	for name, total := range totalling {
		expired[name] = func(s counts) counts { return total(s).WithInitial(initial).WithTTL(time.Minute).Expired() }
	}
	for name, pipeline := range expired {
		r := newEventRig(t, nil, func(s events) lines { return show(pipeline(byKey(named(s))).Stream) })
		assert.Empty(t, r.ticks(2), name)
		assert.Empty(t, r.until(995), name) // whose newest time is 1000
		assert.Empty(t, r.until(1060), name)
		assert.Equal(t, []string{"(old,7)"}, r.until(1061), name)
	}
}

func TestAFirstTTLDoesNotBeginBeforeAKeysLastRecord(t *testing.T) {
	r := newTunedRig(t, 0, func(s events, ttl time.Duration) lines {
		totals := byKey(s).RunningReduceByKey("totals", stream.Sum)
		if ttl > 0 {
			totals.WithTTL(ttl)
		}
		return show(totals.Values())
	})
	r.a.Add(event{"k", 1000, 1})
	r.b.Add(event{At: 100})
	r.ticks(1)
	r.deploy(time.Minute)
	for _, second := range []int{110, 300} {
		r.b.Add(event{At: second})
		r.ticks(1)
	}
	r.a.Add(event{"k", 1010, 2})
	assert.Equal(t, []string{"3"}, r.ticks(1))
}
