package contest

import (
	"hash/fnv"
	"time"
)

// A Result is the outcome of one pass.
type Result struct {
	// Seconds is the time spent processing, and Records how many units of input
	// that covers.
	Seconds float64 `json:"seconds,omitzero"`
	Records int     `json:"records,omitzero"`
	// Digest is the sum of FNV-1a(key) * n over the answer's rows. It is linear,
	// so partial counts give the same digest as their totals.
	Digest uint64 `json:"digest,string,omitzero"`

	// Latencies is, for each tick after the warm-up, how long the sink waited for
	// its results. Missed is how many of those ticks had to share a later batch.
	// With large state they are each batch's running time, and how many left a backlog.
	Latencies []float64 `json:"latencies_ms,omitzero"`
	Missed    int       `json:"missed_ticks,omitzero"`
	// FirstCommit is the seconds from the job's start until it had committed some input.
	FirstCommit float64 `json:"first_commit_seconds,omitzero"`

	// Note is any other finding, in words.
	Note string `json:"note,omitzero"`
}

// Add adds a row to the digest.
func (r *Result) Add(key string, n int) {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(key)) // never fails
	r.Digest += hash.Sum64() * uint64(n)
}

// Count adds a row that stands for n records.
func (r *Result) Count(key string, n int) {
	r.Add(key, n)
	r.Records += n
}

// Time adds the time that work takes to r.Seconds.
func (r *Result) Time(work func() error) error {
	start := time.Now()
	err := work()
	r.Seconds += time.Since(start).Seconds()
	return err
}
