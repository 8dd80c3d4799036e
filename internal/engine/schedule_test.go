package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/internal/checkpoint"
)

func at(seconds float64) time.Time { return time.Unix(0, int64(seconds*1e9)) }

// seal makes a batch at a time, and returns its tick in seconds and whether it closes that.
func (s *schedule) seal(now float64) [2]any {
	stamp := s.next(s.tickAt(at(now))).Stamp
	s.advance(at(now))
	return [2]any{int(stamp.Time / 1e9), stamp.Closes}
}

func TestTicksAreMultiplesOfTheInterval(t *testing.T) {
	s := schedule{interval: 10 * time.Second}
	s.start(at(103))
	assert.Equal(t, at(110), s.deadline)
	assert.Equal(t, [2]any{110, false}, s.seal(105), "a full round")
	assert.Equal(t, [2]any{110, true}, s.seal(110.5))
	assert.Equal(t, [2]any{140, true}, s.seal(147), "a slow sink")
	assert.Equal(t, at(150), s.deadline)
	assert.EqualValues(t, 3, s.last.ID)
}

func TestAClockThatJumpsAndComesBackDoesNotFreezeTheJob(t *testing.T) {
	s := schedule{interval: 10 * time.Second}
	s.start(at(100))
	assert.Equal(t, [2]any{90000, true}, s.seal(90000))
	s.start(at(112))
	assert.Equal(t, at(122), s.deadline)
	assert.Equal(t, [2]any{90010, true}, s.seal(122))
	assert.Equal(t, at(132), s.deadline)
}

func TestARestartGoesOnWithTheTickThatWasOpen(t *testing.T) {
	for closes, want := range map[bool]int64{false: 110e9, true: 120e9} {
		s := schedule{interval: 10 * time.Second, last: checkpoint.Stamp{Time: 110e9, Closes: closes}}
		s.start(at(105))
		assert.Equal(t, want, s.open)
	}
}
