package window

import "time"

// A SessionSpec describes windows that last while a key's records keep coming.
type SessionSpec struct {
	Gap time.Duration
	// Early also emits a key's open sessions in each batch that changes them.
	Early bool
}

// Session returns windows that end once a key has had no record for a gap.
func Session(gap time.Duration) SessionSpec { return SessionSpec{Gap: gap} }

// WithEarlyUpdates sets [SessionSpec.Early].
func (s SessionSpec) WithEarlyUpdates() SessionSpec {
	s.Early = true
	return s
}

// A Result is a key's value in one window or session, from Start up to End.
type Result[K, V any] struct {
	Key   K         `json:"key"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	Value V         `json:"value"`
	// Early is set if the window is still open, so a later result supersedes this.
	Early bool `json:"early,omitempty"`
}
