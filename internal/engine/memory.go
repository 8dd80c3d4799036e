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

	"github.com/KimMachineGun/automemlimit/memlimit"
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

// A gauge watches how far the heap has grown since a run began.
type gauge struct {
	start, limit int
	// live is what the last collection that the gauge asked for left.
	live int
	over int // how many looks running have found it past the limit
}

// newGauge allows by default a third of what is free. A snapshot may take as much
// again as the state, twice over.
func newGauge(limit int) gauge {
	start := heapBytes("/gc/heap/live:bytes")
	if limit == 0 {
		limit = max(Memory()-start, 0) / 3
	}
	return gauge{start: start, limit: limit}
}

func heapBytes(metric string) int {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

// isOver needs two looks in a row, as one may catch another job's snapshot.
func (g *gauge) isOver(limit int) bool {
	const objects = "/memory/classes/heap/objects:bytes" // which counts garbage too
	used := heapBytes(objects) - g.start
	if used > limit/2 && debug.SetMemoryLimit(-1) == math.MaxInt64 {
		debug.SetMemoryLimit(int64(Memory() / 10 * 9)) // or the collector lets the heap double
	}
	if used <= limit || g.over == 0 && used < g.live+limit/8 {
		g.over = 0
		return false
	}
	runtime.GC()
	if g.live, g.over = heapBytes(objects)-g.start, g.over+1; g.live <= limit {
		g.over = 0
	}
	return g.over > 1
}

// checkMemory allows some copies of the state, and blames the operator that
// stores the most.
func (r *run) checkMemory(copies int) error {
	if len(r.graph.Stored) == 0 || !r.gauge.isOver(copies*min(r.gauge.limit, math.MaxInt/copies)) {
		return nil
	}
	const keyCost = 40 // beside its bytes
	weight := func(s *Stored) int { return r.sizes[s.Name].Bytes + keyCost*r.sizes[s.Name].Keys }
	largest := slices.MaxFunc(r.graph.Stored, func(a, b *Stored) int { return weight(a) - weight(b) })
	return fmt.Errorf("%w: the heap has grown by %d MiB, past the limit of %d, and most is in %v, which holds %d keys or records; "+
		"give it a TTL or a shorter window, give the process more memory, or raise Config.StateLimit",
		ErrMemory, r.gauge.live>>20, r.gauge.limit>>20, largest.Owner(), r.sizes[largest.Name].Keys)
}
