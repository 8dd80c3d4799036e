package monitor

import (
	"fmt"
	"net/http"

	"github.com/weirstream/weir/stream"
)

// probe returns a handler that answers with the job's condition. The status is 503 unless passes
// accepts it.
func (m *Monitor) probe(passes func(stream.Status) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		status := m.job.Status()
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		if !passes(status) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprintln(w, status.Condition)
	}
}

// alive fails only when a restart could help. A restart does not help in an outage.
func alive(s stream.Status) bool { return s.Condition != stream.Ended || s.Err == nil }

// ready accepts a standby. Otherwise a rolling update would never stop the copy that holds the
// lease, nor get past a member for which there is no shard. It fails a copy that has been blocked
// from the start.
func (m *Monitor) ready(s stream.Status) bool {
	switch s.Condition {
	case stream.Standby, stream.KeepingUp, stream.CatchingUp:
		return true
	case stream.Blocked:
		return m.recorder.tally().Batches > 0
	}
	return false
}
