package engine

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/weirstream/weir/internal/checkpoint"
)

// ErrMemory is returned by a run whose state has outgrown its limit.
var ErrMemory = errors.New("the job's state has outgrown its memory")

// Memory returns the bytes that the process may use: the least of GOMEMLIMIT, its
// container's limit and the machine's.
var Memory = sync.OnceValue(func() int {
	memory, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	if err != nil {
		memory = math.MaxInt
	}
	return int(min(memory, uint64(debug.SetMemoryLimit(-1)), math.MaxInt))
})

// tableCopies is how many times over a batch's combiners keep their memory: in
// the tables and the stripes of each of two rounds.
const tableCopies = 4

// A gauge watches how far the heap has grown since a run began.
type gauge struct {
	start, limit int
	// live is what the last collection that the gauge asked for left.
	live int
}

// newGauge allows by default a quarter of what batches leave free. The rest is for
// a snapshot, a table that grows, the last batch before a stop, and the collector.
func newGauge(limit, budget int) gauge {
	start := heapBytes("/gc/heap/live:bytes")
	if limit == 0 {
		batches := (tableCopies + 2) * min(budget, Memory()/16)
		limit = max(Memory()-start-batches, 0) / 4
	}
	return gauge{start: start, limit: limit}
}

func heapBytes(metric string) int {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

// relax raises the limit by an eighth, since state that fitted as it grew may be
// a little larger once restored.
func (g *gauge) relax() { g.limit += min(g.limit/8, math.MaxInt-g.limit) }

// grown counts garbage too.
func (g *gauge) grown() int { return heapBytes("/memory/classes/heap/objects:bytes") - g.start }

// lastLive is grown without garbage, as of the last collection.
func (g *gauge) lastLive() int { return heapBytes("/gc/heap/live:bytes") - g.start }

// isOver reports whether the heap, with extra bytes, is past a limit. It collects
// only if the heap has grown by a good part of that since it last did.
func (g *gauge) isOver(limit, extra int) bool {
	grown := g.grown()
	if grown+max(extra, 0) > g.limit/2 && debug.SetMemoryLimit(-1) == math.MaxInt64 {
		debug.SetMemoryLimit(int64(Memory() / 100 * 85)) // or the collector lets the heap double
	}
	if used := grown + extra; used <= limit || g.live <= limit && used < g.live+g.limit/8 {
		return false
	}
	runtime.GC()
	g.live = g.grown() + extra
	return g.live > limit
}

// These are how many times the limit a run may use.
const (
	atRest    = 1
	restoring = 3 // with a segment, whose keys may since have been deleted
)

// checkMemory returns an error unless the state has room for some more bytes.
func (r *run) checkMemory(times, more int) error {
	limit := times * min(r.gauge.limit, math.MaxInt/times)
	isOver := func() bool { return r.gauge.isOver(limit, more-r.workingMemory()) }
	if len(r.graph.Stored) == 0 || !isOver() {
		return nil
	}
	time.Sleep(time.Second) // it may have been another job's snapshot
	if !isOver() {
		return nil
	}
	largest := r.largestState()
	return fmt.Errorf("%w: it needs %d MiB, past the limit of %d, and most is in %v, which holds %d keys or records; "+
		"give it a TTL or a shorter window, give the process more memory, or raise Config.StateLimit",
		ErrMemory, r.gauge.live>>20, r.gauge.limit>>20, largest.Owner(), r.sizes[largest.Name].Keys)
}

// workingMemory estimates the part of the heap that is not state. It errs low, so
// that a job which runs can also be restored.
func (r *run) workingMemory() (bytes int) {
	if r.checkpoint != nil {
		bytes = r.checkpoint.Cached()
	}
	r.intake.mu.Lock()
	defer r.intake.mu.Unlock()
	return bytes + len(r.intake.ballast.memory) + r.intake.filling.held + tableCopies*min(r.intake.tables, r.Budget, Memory()/16)
}

func (r *run) largestState() *Stored {
	const keyCost = 40 // beside its bytes
	weight := func(s *Stored) int { return r.sizes[s.Name].Bytes + keyCost*r.sizes[s.Name].Keys }
	return slices.MaxFunc(r.graph.Stored, func(a, b *Stored) int { return weight(a) - weight(b) })
}

// leastToRestore returns what a restore allocates before it has read a frame: the
// tables, and a segment.
func (r *run) leastToRestore(manifest *checkpoint.Manifest) int {
	const tableEntry = 32
	tables, segment := 0, 0
	for _, stored := range r.graph.Stored {
		log := manifest.Entries[stored.Name].Log
		if stored.Expect != nil {
			tables += tableEntry * min(log.Keys, log.Bytes())
		}
		for _, s := range log.Segments {
			segment = max(segment, s.Bytes)
		}
	}
	return tables + segment
}
