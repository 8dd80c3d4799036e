package monitor

import (
	"fmt"
	"net/http"

	"github.com/weirstream/weir/stream"
)

// probe answers with the job's condition, and with 503 unless that passes.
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

// alive fails only when a restart could help, which it cannot in an outage.
func alive(s stream.Status) bool { return s.Condition != stream.Ended || s.Err == nil }

// ready passes a standby, since a rolling update would otherwise never stop the
// copy that holds the lease, nor get past a member for which there is no shard.
// It fails a copy that has been blocked from the start.
func (m *Monitor) ready(s stream.Status) bool {
	switch s.Condition {
	case stream.Standby, stream.KeepingUp, stream.CatchingUp:
		return true
	case stream.Blocked:
		return m.recorder.tally().Batches > 0
	}
	return false
}
