package engine

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/intake"
	"github.com/weirstream/weir/internal/engine/progress"
	"github.com/weirstream/weir/internal/engine/watermark"
	"github.com/weirstream/weir/internal/engine/worker"
)

// futureTolerance is how far ahead of the clock a record's time may be. A round
// takes input for only as long again after its tick, so its horizon stays ahead.
const futureTolerance = 30 * time.Minute

// eventTime keeps a run's watermark. What is late depends on that, so it is the
// intake's gate: a round does not fill until the watermark before it is known. In
// a job with no EventTime operator, the watermark stays at zero.
type eventTime struct {
	assigners []watermark.Assigner
	config    Config
	// crowded says that much is waiting for the watermark.
	crowded atomic.Bool
	// logStall is set until the log has said that time has stopped. A job with no
	// checkpoint does not need that said, since it emits everything at its end.
	logStall bool

	mu      sync.Mutex
	tracker *watermark.Tracker
	// These are about the latest round.
	bounds checkpoint.Bounds
	seen   map[watermark.Key]watermark.Observation
	sealed watermark.Snapshot
}

func newEventTime(assigners []watermark.Assigner, config Config, resumes bool) *eventTime {
	return &eventTime{assigners: assigners, config: config, logStall: resumes, tracker: watermark.New(assigners, config.Interval, resumes)}
}

func (e *eventTime) gate() intake.Gate {
	if len(e.assigners) == 0 {
		return nil
	}
	return e
}

// open sets the bounds of the next round, and returns until when it may take input.
func (e *eventTime) open(now time.Time) (expires time.Time) {
	expires = now.Round(0).Add(e.config.Interval + futureTolerance)
	e.setBounds(checkpoint.Bounds{Floor: e.watermark(), Horizon: expires.Add(futureTolerance).UnixNano()})
	return expires
}

func (e *eventTime) watermark() int64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.tracker.Watermark
}

func (e *eventTime) setBounds(bounds checkpoint.Bounds) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.bounds, e.seen = bounds, map[watermark.Key]watermark.Observation{}
}

func (e *eventTime) BeforeBlock(lane *worker.Lane) {
	e.mu.Lock()
	defer e.mu.Unlock()
	lane.Bounds = e.bounds
	clear(lane.Seen)
}

func (e *eventTime) AfterBlock(lane *worker.Lane, source, partition string, seq int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for assigner, seen := range lane.Seen {
		if seen.Count > 0 {
			key := watermark.Key{Assigner: assigner, Partition: watermark.Partition{Source: source, Name: partition}}
			seen.Block = seq
			e.seen[key] = e.seen[key].Merge(seen)
			e.tracker.Reach(key, e.seen[key])
		}
	}
}

func (e *eventTime) Sealed(offsets map[string]map[string]progress.Offsets, full bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sealed = watermark.Snapshot{Now: e.config.Clock.Now(), Offsets: offsets, Full: full}
}

func (e *eventTime) Ahead(source string) map[string]bool {
	if !e.crowded.Load() {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.tracker.Ahead(source)
}

// propose adds to a proposal how far the round that was just sealed lets the
// watermark go. A flush takes it past every record.
func (e *eventTime) propose(p *Proposal, now time.Time, flush bool) {
	if len(e.assigners) == 0 {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	p.Bounds = e.bounds
	p.Newest = e.tracker.Observe(e.seen, now)
	p.Time = e.tracker.Estimate(e.sealed)
	if flush {
		p.Time = e.tracker.Flush()
	}
}

// advance moves the watermark as far as was agreed, and returns it.
func (e *eventTime) advance(agreed Agreement) int64 {
	e.mu.Lock()
	e.tracker.Advance(agreed.Time)
	e.tracker.Elsewhere = agreed.Elsewhere
	at, stalled := e.tracker.Watermark, e.tracker.Stalled()
	e.mu.Unlock() // The log's handler may ask for the job's status.
	if e.logStall && stalled && !agreed.SourcesEnded {
		e.logStall = false
		e.config.Log.Info("every partition is idle, so open windows and timers wait for more records; Waiting.FollowClock lets time go on")
	}
	return at
}

// repeated takes in the round of a batch that is being repeated, whose watermark is known.
func (e *eventTime) repeated(at int64, now time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.tracker.Observe(e.seen, now)
	e.tracker.Watermark = at
}

// save stores each partition's event time under the name of its assigner.
func (e *eventTime) save(changes map[string]checkpoint.Change) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, assigner := range e.assigners {
		changes[assigner.Name] = checkpoint.Change{EventTimes: map[string]map[string]int64{}}
	}
	e.tracker.Times(func(key watermark.Key, at int64) {
		checkpoint.SetEventTime(changes[e.assigners[key.Assigner].Name].EventTimes, key.Source, key.Name, at)
	})
}

func (e *eventTime) load(manifest *checkpoint.Manifest) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.tracker.Watermark = manifest.Last.Watermark
	for i, assigner := range e.assigners {
		for source, times := range manifest.Entries[assigner.Name].EventTimes {
			for name, at := range times {
				if e.config.Topology.Shard().OwnsPartition(name) {
					e.tracker.Restore(watermark.Key{Assigner: i, Partition: watermark.Partition{Source: source, Name: name}}, at)
				}
			}
		}
	}
}

// view returns the watermark, the partition that holds it back, and the earliest
// event time that any assigner has for each partition.
func (e *eventTime) view() (at int64, holder watermark.Partition, times map[watermark.Partition]int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	times = map[watermark.Partition]int64{}
	e.tracker.Times(func(key watermark.Key, at int64) { times[key.Partition] = min(cmp.Or(times[key.Partition], at), at) })
	return e.tracker.Watermark, e.tracker.Holder, times
}
