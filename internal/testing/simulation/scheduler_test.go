package simulation

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing/synctest"
	"time"
)

// A scheduler decides the order of everything that happens in a world, so that
// Go's own scheduler does not. It runs one event at a time, and only while every
// other goroutine is blocked. Events therefore need no locks.
type scheduler struct {
	requests chan request
	events   []event // earliest first
	random   *rand.Rand
	slowest  time.Duration // the longest latency
}

type event struct {
	at  time.Time
	run func()
}

// A request is an event from another goroutine. Those that are made at the same
// instant run in the order of their names.
type request struct {
	name string
	run  func()
}

func newScheduler(seed int) *scheduler {
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	slowest := []time.Duration{time.Millisecond, 10 * time.Millisecond, 30 * time.Millisecond}[random.IntN(3)]
	return &scheduler{requests: make(chan request), random: random, slowest: slowest}
}

// submit has the scheduler run an event. Only other goroutines may call it.
func (s *scheduler) submit(name string, run func()) { s.requests <- request{name, run} }

// after schedules an event. Only the scheduler's goroutine may call it.
func (s *scheduler) after(delay time.Duration, run func()) {
	s.events = append(s.events, event{time.Now().Add(delay), run})
	slices.SortStableFunc(s.events, func(a, b event) int { return a.at.Compare(b.at) })
}

// latency returns a random delay. It is exact to the nanosecond, so the timers
// that a job starts after different calls do not go off together.
func (s *scheduler) latency() time.Duration {
	return 1 + time.Duration(s.random.Int64N(int64(s.slowest)))
}

// runWhile runs events while there are any, or more are expected.
func (s *scheduler) runWhile(expected func() bool) {
	for expected() || len(s.events) > 0 {
		for _, r := range s.nextRequests() {
			s.after(0, r.run)
		}
		next := s.events[0]
		s.events = s.events[1:]
		next.run()
	}
}

// nextRequests waits until a request is made or an event is due, and then until
// every other goroutine is blocked. It returns the requests, in order.
func (s *scheduler) nextRequests() (requests []request) {
	select {
	case r := <-s.requests:
		requests = append(requests, r)
	case <-s.due():
	}
	for {
		synctest.Wait()
		select {
		case r := <-s.requests:
			requests = append(requests, r)
		default:
			slices.SortFunc(requests, func(a, b request) int { return cmp.Compare(a.name, b.name) })
			return requests
		}
	}
}

func (s *scheduler) due() <-chan time.Time {
	if len(s.events) == 0 {
		return nil
	}
	return time.After(time.Until(s.events[0].at))
}
