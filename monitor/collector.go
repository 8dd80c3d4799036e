package monitor

import (
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weirstream/weir/stream"
)

// A collector works out a job's metrics when it is scraped. Only the histogram
// costs anything in between.
type collector struct {
	job      Job
	recorder *recorder
	descs    map[*metric]*prometheus.Desc
	times    *prometheus.HistogramVec
}

func newCollector(job Job, recorder *recorder) *collector {
	labels := prometheus.Labels{"weir_job": labelValue(job.Status().Job)} // Prometheus reserves the label "job".
	c := &collector{job: job, recorder: recorder, descs: map[*metric]*prometheus.Desc{}}
	for _, m := range catalogue {
		c.descs[m] = prometheus.NewDesc(m.name, m.help, m.labels, labels)
	}
	c.times = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "weir_batch_phase_seconds", Help: "The time that batches spent in each phase.",
		ConstLabels: labels, Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
	}, []string{"phase"})
	return c
}

func labelValue(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

// handler serves the job's metrics with those of the process.
func (c *collector) handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(c, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

func (c *collector) observe(r stream.Report) {
	for i, seconds := range timesOf(r) {
		c.times.WithLabelValues(phases[i]).Observe(seconds)
	}
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	c.times.Describe(out)
	for _, desc := range c.descs {
		out <- desc
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	c.times.Collect(out)
	put := c.into(out)
	status := c.job.Status()
	totals := c.recorder.tallyAt(status)
	put.job(status, totals)
	if len(status.Members) > 0 {
		put.cluster(status, totals)
	}
	for i, op := range totals.Operators {
		put.operator(i, op)
		if op.isSource() {
			put.source(op, status.Partitions)
		}
	}
}

func (c *collector) into(out chan<- prometheus.Metric) scrape {
	return func(m *metric, value float64, labels ...string) {
		values := make([]string, len(labels))
		for i, label := range labels {
			values[i] = labelValue(label)
		}
		out <- prometheus.MustNewConstMetric(c.descs[m], m.kind, value, values...)
	}
}
