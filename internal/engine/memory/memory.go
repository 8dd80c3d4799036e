// Package memory knows how much memory the process has, and judges from the heap
// whether a job's state still fits.
package memory

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Total returns the bytes that the process may use: the least of GOMEMLIMIT, its
// container's limit and the machine's.
var Total = sync.OnceValue(func() int {
	total, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	if err != nil {
		total = math.MaxInt
	}
	return int(min(total, uint64(debug.SetMemoryLimit(-1)), math.MaxInt))
})

// tableCopies is how many times over a batch's combiners keep their memory: in
// the tables and the stripes of each of two rounds.
const tableCopies = 4

// A Gauge watches how far the heap has grown since a run began.
type Gauge struct {
	start, limit int
	// live is what the last collection that the gauge asked for left.
	live int
}

// NewGauge returns a gauge for a job with a budget for its batches. A limit of zero
// stands for a quarter of what batches leave free. The rest is for a snapshot,
// a table that grows, the last batch before a stop, and the collector.
func NewGauge(limit, budget int) *Gauge {
	start := heapBytes("/gc/heap/live:bytes")
	if limit == 0 {
		batches := (tableCopies + 2) * min(budget, Total()/16)
		limit = max(Total()-start-batches, 0) / 4
	}
	return &Gauge{start: start, limit: limit}
}

func heapBytes(metric string) int {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

// Relax raises the limit by an eighth, since state that fitted as it grew may be
// a little larger once restored.
func (g *Gauge) Relax() { g.limit += min(g.limit/8, math.MaxInt-g.limit) }

// grown counts garbage too.
func (g *Gauge) grown() int { return heapBytes("/memory/classes/heap/objects:bytes") - g.start }

// isOver reports whether the heap, with extra bytes, is past a limit. It collects
// only if the heap has grown by a good part of that since it last did.
func (g *Gauge) isOver(limit, extra int) bool {
	grown := g.grown()
	if grown+max(extra, 0) > g.limit/2 && debug.SetMemoryLimit(-1) == math.MaxInt64 {
		debug.SetMemoryLimit(int64(Total() / 100 * 85)) // The collector would otherwise let the heap double.
	}
	if used := grown + extra; used <= limit || g.live <= limit && used < g.live+g.limit/8 {
		return false
	}
	runtime.GC()
	g.live = g.grown() + extra
	return g.live > limit
}

// Tables returns what the hash tables of combiners take in all, given the most
// that one round has held in them. It errs low.
func Tables(held, budget int) int { return tableCopies * min(held, budget, Total()/16) }

// HalfFull reports whether state took half of the limit at the last collection.
// Other is the part of the heap that is not state.
func (g *Gauge) HalfFull(other int) bool {
	return heapBytes("/gc/heap/live:bytes")-g.start-other >= g.limit/2
}

// ErrLimit is wrapped by the error for state that has outgrown its limit.
var ErrLimit = errors.New("the job's state has outgrown its memory")

// Check returns an error if state takes more than a multiple of the limit. Extra
// returns the bytes to add to the heap's growth, which may be negative.
func (g *Gauge) Check(multiple int, extra func() int) error {
	limit := multiple * min(g.limit, math.MaxInt/multiple)
	if !g.isOver(limit, extra()) {
		return nil
	}
	time.Sleep(time.Second) // The cause may have been another job's snapshot.
	if !g.isOver(limit, extra()) {
		return nil
	}
	return fmt.Errorf("%w: it needs %d MiB, past the limit of %d", ErrLimit, g.live>>20, g.limit>>20)
}
