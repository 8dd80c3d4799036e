package checkpoint

import (
	"reflect"
	"time"
)

// A Span is how long an operator holds a record after its event time, as a join's
// span or a session's gap. The operator stores the ends that follow from it, so
// its log is adjusted when it changes.
type Span struct {
	Length time.Duration
	// Adjust returns the frames of the new log, given those of the old, how much
	// longer the span has become, and the job's watermark.
	Adjust func(frames []Frame, by time.Duration, watermark int64) ([]Frame, error)
}

// span returns the length that the claims give a name, or nil if it has none.
func (c Claims) span(name string) *time.Duration {
	if span, ok := c.Spans[name]; ok {
		return &span.Length
	}
	return nil
}

// changesSpan reports whether an entry's log may be for another span than is claimed.
func (c Claims) changesSpan(name string, e *Entry) bool {
	span := c.span(name)
	return span != nil && len(e.Log.Segments) > 0 && !reflect.DeepEqual(span, e.Span)
}

// adjust takes a span that was not recorded to be unchanged.
func (s Span) adjust(frames []Frame, stored *time.Duration, watermark int64) ([]Frame, error) {
	var by time.Duration
	if stored != nil {
		by = s.Length - *stored
	}
	return s.Adjust(frames, by, watermark)
}
