// Package monitor shows a running job over HTTP: a page for people, metrics for
// Prometheus, probes for Kubernetes, and the results that the pipeline publishes.
//
// It is read-only and has no login. A viewer never holds the job up for longer
// than it takes to copy what is shown.
package monitor

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weirstream/weir/stream"
)

// A Job is a [*stream.Job], or the Job of package cluster. The monitor of a cluster's
// member lists the others, but its figures are those of its own shards.
type Job interface {
	Status() stream.Status
	Subscribe(func(stream.Report))
	Operators() []stream.Operator
	Published() map[string]stream.Published
}

// A Monitor is the http.Handler of one job. It goes by the last element of a
// request's path, so it can be mounted under any prefix that ends in a slash.
type Monitor struct {
	job      Job
	recorder *recorder
	metrics  *collector
	routes   map[string]http.Handler
}

// New returns a job's monitor. Call it once the pipeline is built, before Run.
func New(job Job) *Monitor {
	m := &Monitor{job: job, recorder: newRecorder(job), routes: assets()}
	m.metrics = newCollector(job, m.recorder)
	m.routes["status.json"] = http.HandlerFunc(m.serveStatus)
	m.routes["published.json"] = http.HandlerFunc(m.servePublished)
	m.routes["metrics"] = m.metrics.handler()
	m.routes["healthz"] = m.probe(alive)
	m.routes["readyz"] = m.probe(m.ready)
	job.Subscribe(m.recorder.record)
	job.Subscribe(m.metrics.observe)
	return m
}

// Collector returns the job's metrics, to add to a registry of your own. Jobs
// with different names can share one.
func (m *Monitor) Collector() prometheus.Collector { return m.metrics }

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// ServeHTTP implements [http.Handler].
func (m *Monitor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	route, found := m.routes[r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]]
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "the monitor is read-only", http.StatusMethodNotAllowed)
	case !found:
		http.NotFound(w, r)
	default:
		route.ServeHTTP(w, r)
	}
}

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // It fails only if the viewer has gone.
}

func first[T any](n int, all []T) []T { return all[:min(n, len(all))] }
