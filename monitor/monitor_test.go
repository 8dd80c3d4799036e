package monitor_test

import (
	"context"
	"errors"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/monitor"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

// finished returns the monitor of a job that has summed and published pairs.
func finished[K comparable](t *testing.T, name string, pairs ...stream.Pair[K, float64]) *monitor.Monitor {
	job := newJob(name, state.Memory())
	m := monitor.New(job)
	in := job.Read("in", stream.Queue(pairs))
	in.MapToPair(func(p stream.Pair[K, float64]) (K, float64) { return p.Key, p.Value }).
		RunningReduceByKey("sums", stream.Sum).PublishState("sums")
	in.Publish("latest")
	require.NoError(t, job.Run(t.Context()))
	return m
}

func pair[K any](key K, value float64) stream.Pair[K, float64] {
	return stream.Pair[K, float64]{Key: key, Value: value}
}

func probes(h http.Handler) [2]int { return [2]int{get(h, "/healthz").Code, get(h, "/readyz").Code} }

func TestItServesUnderAnyPrefixAndOnlyReads(t *testing.T) {
	m := monitor.New(newJob("j", nil))
	for _, h := range []http.Handler{m, http.StripPrefix("/a/b", m), http.StripPrefix("/a/b/", m)} {
		for _, name := range []string{"", "main.js", "status.json", "metrics", "healthz"} {
			assert.Equal(t, http.StatusOK, get(h, "/a/b/"+name).Code, name)
		}
	}
	assert.Contains(t, get(m, "/").Header().Get("Content-Security-Policy"), "default-src 'none'")
	assert.Equal(t, http.StatusNotFound, get(m, "/other").Code)
	response := httptest.NewRecorder()
	m.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/", nil))
	assert.Equal(t, http.StatusMethodNotAllowed, response.Code)
}

func TestAnOutageAndAStandbyPassBothProbes(t *testing.T) {
	store := state.Dir(t.TempDir())
	active := startRig(t, store)
	require.Eventually(t, func() bool { return strings.Contains(get(active, "/status.json").Body.String(), "lastCommit") }, patience, 5*time.Millisecond)
	standby := startRig(t, store)
	await(t, standby.job, stream.Standby)
	assert.Equal(t, [2]int{200, 200}, probes(standby))

	active.input.backlog.Store(1e6)
	active.sinkDown.Store(true)
	defer active.sinkDown.Store(false)
	await(t, active.job, stream.Blocked)
	assert.Equal(t, [2]int{200, 200}, probes(active))
	assert.Contains(t, get(active, "/status.json").Body.String(), "postgres://***@db/results")
	assert.NotContains(t, get(active, "/metrics").Body.String(), "queries/")
}

func TestAFailedJobFailsBothProbes(t *testing.T) {
	job := newJob("j", nil)
	job.Read("in", stream.Queue([]int{1})).ForEachBatch(func(context.Context, stream.Batch[int]) error { return stream.Permanent(errors.New("no")) })
	m := monitor.New(job)
	assert.Equal(t, [2]int{200, 503}, probes(m))
	require.Error(t, job.Run(t.Context()))
	assert.Equal(t, [2]int{503, 503}, probes(m))
}

func TestAPublishedStateCanBeSampledAndLookedUp(t *testing.T) {
	words := finished(t, "j", pair("7", 2), pair("nan", math.NaN()), pair(strings.Repeat("x", 1e5), 1))
	sample := get(words, "/published.json?name=sums").Body.String()
	assert.Contains(t, sample, `{"key":"7","value":2},{"key":"nan","value":"NaN"}`)
	assert.Contains(t, sample, "too large to show")
	assert.JSONEq(t, `{"key":"7","value":2}`, get(words, "/published.json?name=sums&key=7").Body.String())
	assert.JSONEq(t, `null`, get(words, "/published.json?name=sums&key=8").Body.String())

	numbers := finished(t, "j", pair(7, 2))
	assert.JSONEq(t, `{"key":7,"value":2}`, get(numbers, "/published.json?name=sums&key=7").Body.String())
	for query, want := range map[string]int{"name=sums&key=x": 400, "name=latest&key=7": 400, "name=other": 404} {
		assert.Equal(t, want, get(numbers, "/published.json?"+query).Code, query)
	}
}

func TestJobsShareARegistryAndEveryMetricIsDocumented(t *testing.T) {
	m := finished(t, "a", pair(1, 1), pair(2, 1))
	assert.Contains(t, get(m, "/metrics").Body.String(), `weir_source_records_total{source="in",weir_job="a"} 2`)
	requireDocumented(t, m.Collector(), finished(t, "b", pair(1, 1)).Collector())
}

func requireDocumented(t *testing.T, collectors ...prometheus.Collector) {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collectors...)
	families, err := registry.Gather()
	require.NoError(t, err)
	docs, err := os.ReadFile("../docs/monitoring.md")
	require.NoError(t, err)
	for _, family := range families {
		assert.True(t, strings.Contains(string(docs), "`"+family.GetName()+"`"), family.GetName())
	}
}

func TestListenKeepsToLoopback(t *testing.T) {
	server, err := monitor.Listen(newJob("j", nil), "0")
	require.NoError(t, err)
	defer server.Close()
	port, onLoopback := strings.CutPrefix(strings.TrimSuffix(server.URL, "/"), "http://127.0.0.1")
	require.True(t, onLoopback)
	for host, want := range map[string]int{"127.0.0.1" + port: 200, "localhost": 200, "[::1]:80": 200, "localhost.example": 403} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodHead, server.URL, nil)
		require.NoError(t, err)
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		response.Body.Close()
		assert.Equal(t, want, response.StatusCode, host)
	}
	_, err = monitor.Listen(newJob("j", nil), port)
	assert.ErrorContains(t, err, "give a free port")
}
