package monitor

import (
	"time"

	"github.com/weirstream/weir/stream"
)

const (
	historyPoints = 300
	// A bucket is a little under a second, so that jitter does not pair up
	// batches that come a second apart.
	bucket = 950 * time.Millisecond
)

// phases names the parts of a batch's time, in the order of timesOf.
var phases = [...]string{"wait", "finish", "emit", "commit"}

// phaseTimes holds the duration of each phase, in seconds.
type phaseTimes [len(phases)]float64

func timesOf(r stream.Report) phaseTimes {
	return phaseTimes{r.Wait.Seconds(), r.Finish.Seconds(), r.Emit.Seconds(), r.Commit.Seconds()}
}

// A point sums up the batches of one bucket of time.
type point struct {
	At   time.Time `json:"at"`
	Rate float64   `json:"rate"`
	Lag  int64     `json:"lag"`
	// Phases is the mean of the batches, or nil if there were none.
	Phases *phaseTimes `json:"phases"`
}

// A history holds the latest points, however short the interval is.
type history struct {
	interval time.Duration
	points   []point
	open     openBucket
}

type openBucket struct {
	since            time.Time
	batches, records int
	times            phaseTimes
}

// add counts a batch. It calls status only when it closes a bucket, because status visits every
// partition.
func (h *history) add(r stream.Report, now time.Time, status func() stream.Status) {
	if h.open.since.IsZero() {
		h.open.since = now.Add(-h.interval)
	}
	h.open.add(r)
	if now.Sub(h.open.since) >= bucket {
		h.push(h.open.point(now), status())
		h.open = openBucket{since: now}
	}
}

// addStallPoint adds an empty point if batches have stopped, so that a viewer sees the lag grow.
func (h *history) addStallPoint(now time.Time, status stream.Status) {
	if len(h.points) == 0 || status.Condition != stream.Blocked {
		return
	}
	if now.Sub(h.points[len(h.points)-1].At) >= max(bucket, h.interval) {
		h.push(point{At: now}, status)
	}
}

func (h *history) push(p point, status stream.Status) {
	p.Lag = totalLag(status)
	h.points = appendBounded(h.points, p, historyPoints)
}

func (b *openBucket) add(r stream.Report) {
	b.batches++
	b.records += r.Records
	for i, seconds := range timesOf(r) {
		b.times[i] += seconds
	}
}

func (b *openBucket) point(now time.Time) point {
	mean := b.times
	for i := range mean {
		mean[i] /= float64(b.batches)
	}
	return point{At: now, Rate: float64(b.records) / now.Sub(b.since).Seconds(), Phases: &mean}
}

func totalLag(status stream.Status) (lag int64) {
	for _, p := range status.Partitions {
		lag += p.Lag
	}
	return lag
}
