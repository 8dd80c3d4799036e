package monitor

import (
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/stream"
)

const recentBatches = 10

// A recorder keeps the totals and the recent history of a job's reports. Its lock is held only to
// add a report and to copy them.
type recorder struct {
	job Job

	mu      sync.Mutex
	totals  tally
	recent  []stream.Report
	history history
}

// A tally is the sum of a run's reports, with the pipeline that they describe.
type tally struct {
	Batches     int        `json:"batches"`
	Records     int        `json:"records"`
	Rejected    int        `json:"rejected"`
	Losses      int        `json:"losses"`
	Late        int        `json:"late"`
	DeadLetters int        `json:"deadLetters"`
	Shuffled    int        `json:"shuffled"`
	ShuffleTime float64    `json:"shuffleTime"`
	LastCommit  time.Time  `json:"lastCommit,omitzero"`
	Operators   []operator `json:"operators"`

	published map[string]stream.Published
}

func newRecorder(job Job) *recorder {
	return &recorder{job: job, totals: newTally(job), history: history{interval: job.Status().Interval}}
}

func newTally(job Job) tally {
	return tally{Operators: operatorsOf(job), published: job.Published()}
}

func (t *tally) add(r stream.Report, now time.Time) {
	t.Batches += 1 + r.Windows
	t.Records += r.Records
	t.Rejected += r.Rejected
	t.Losses += r.Losses
	t.Late += r.Late
	t.DeadLetters += r.DeadLetters
	t.Shuffled += r.Shuffled
	t.ShuffleTime += r.Shuffle.Seconds()
	t.LastCommit = now
	for i, did := range r.Operators {
		t.Operators[i].add(did)
	}
}

// record is the job's subscriber.
func (rec *recorder) record(r stream.Report) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	now := time.Now()
	if rec.totals.Batches == 0 {
		rec.totals = newTally(rec.job) // The pipeline may have grown since New.
	}
	rec.totals.add(r, now)
	rec.recent = appendBounded(rec.recent, r, recentBatches)
	rec.history.add(r, now, rec.job.Status)
}

func (rec *recorder) tally() tally {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	totals := rec.totals
	totals.Operators = slices.Clone(totals.Operators)
	return totals
}

// tallyAt is like tally, but shows no state for a standby. A member that has given up all its
// shards makes no report to say that its state is gone.
func (rec *recorder) tallyAt(status stream.Status) tally {
	totals := rec.tally()
	if status.Condition == stream.Standby {
		for i := range totals.Operators {
			totals.Operators[i].Keys, totals.Operators[i].Bytes = 0, 0
		}
	}
	return totals
}

// past returns the recent reports and the history up to status, oldest first.
func (rec *recorder) past(status stream.Status) ([]stream.Report, []point) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	rec.history.addStallPoint(time.Now(), status)
	return slices.Clone(rec.recent), slices.Clone(rec.history.points)
}

// appendBounded appends, dropping the oldest item if there would be more than limit.
func appendBounded[T any](items []T, item T, limit int) []T {
	if len(items) == limit {
		items = slices.Delete(items, 0, 1)
	}
	return append(items, item)
}
