package checkpoint

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"
)

// A Span is how long an operator holds a record after its event time, such as a join's span or a
// session's gap. The operator stores end times that were computed from it, so its log must be
// adjusted when the span changes.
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

// changesSpan reports whether an entry's log may have been written for a different span.
func (c Claims) changesSpan(name string, e *Entry) bool {
	span := c.span(name)
	return span != nil && len(e.Log.Segments) > 0 && !reflect.DeepEqual(span, e.Span)
}

// CheckSpans refuses a changed span, and is for a job that has a batch to repeat. With a new span
// the repeat would end different sessions and values. A sink that already has the batch ignores the
// repeat, so those results would be lost or doubled.
func (m *Manifest) CheckSpans(claims Claims) error {
	for _, name := range slices.Sorted(maps.Keys(claims.Spans)) {
		e := m.Entries[name]
		length := claims.Spans[name].Length
		if e != nil && e.Span != nil && *e.Span != length && claims.mismatch(name, e) == nil {
			return fmt.Errorf("%w: %q has changed its span or gap from %v to %v, and a batch is unfinished", ErrIncompatible, name, *e.Span, length)
		}
	}
	return nil
}

// adjust calls Adjust. If the stored span was not recorded, it is assumed to be unchanged.
func (s Span) adjust(frames []Frame, stored *time.Duration, watermark int64) ([]Frame, error) {
	var by time.Duration
	if stored != nil {
		by = s.Length - *stored
	}
	return s.Adjust(frames, by, watermark)
}
