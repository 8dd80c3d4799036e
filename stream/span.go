package stream

import (
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/codec"
)

// A shiftFunc moves the ends in a key's state by a change of its operator's span,
// and returns the first of them.
type shiftFunc[S any] func(state S, by, watermark int64) (_ S, first int64)

// setSpan is for state that holds records for a span of event time, with a timer
// for the first to end. A run with another span then applies its own to them.
func (s *keyedState[K, S]) setSpan(length time.Duration, shift shiftFunc[S]) {
	s.entry.Span = &checkpoint.Span{
		Length: length,
		Adjust: func(frames []checkpoint.Frame, by time.Duration, watermark int64) (adjusted []checkpoint.Frame, _ error) {
			err := checkpoint.Latest(&s.codec, frames, nil, func(tag int64, states map[K]entry.State[S]) error {
				var w codec.Writer
				for key, state := range states {
					value, first := shift(state.Value, int64(by), watermark)
					state.Value, state.Times.Timer = value, max(first, watermark, 1) // since earlier times have been emitted
					s.codec.Write(&w, key, state)
				}
				adjusted = append(adjusted, checkpoint.Frame{Tag: tag, Data: w.Bytes})
				return w.Err
			})
			return adjusted, err
		},
	}
}
