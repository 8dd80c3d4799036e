package main

// Each contestant is set up to fit its whole process in largeMiB. Nothing enforces that, so the
// report gives each one's peak.
const largeMiB = 1024

var (
	largeWeir = contestant{name: weir.name, program: weir.program, env: []string{"GOMEMLIMIT=950MiB"}}
	// RocksDB gets about half of the memory, and the JVM needs a fifth beside its heap.
	rocksFlink     = flink.onRocksDB(256, 512)
	combiningFlink = rocksFlink.with("combiner=250000").named("flink-combining")
	rocksStreams   = kafkaStreams.onRocksDB(384, 448)
)

// onRocksDB limits glibc's arenas too, which would otherwise keep much of what RocksDB frees.
func (c contestant) onRocksDB(heapMiB, rocksMiB int) contestant {
	c.heapMiB = heapMiB
	c.env = []string{"MALLOC_ARENA_MAX=2"}
	return c.with(key("rocksdb", rocksMiB))
}

func (c contestant) evicted() contestant {
	c.evict = true
	return c.named(c.name + "-evicted")
}

// smallBatches returns Weir with a budget that holds about 100,000 of a workload's records.
func smallBatches(budget int) contestant {
	return largeWeir.with(key("budget", budget)).named("weir-small-batches")
}

var restartTargets = []target{backWithin(weir, 5), steady(weir, 3)}

// largeWorkloads run only with -large. Only one checkpoint is kept, so a restart follows the
// workload that it goes on from.
var largeWorkloads = []workload{
	{
		name: "large-counts", kind: "large-counts", unit: "records", large: uniformKeys, measure: (*suite).measureLargeRates,
		contestants: []contestant{largeWeir, smallBatches(6 << 20), largeWeir.evicted(), rocksFlink, combiningFlink, rocksFlink.evicted(), rocksStreams},
		targets:     []target{fitsIn(weir, largeMiB), faster(weir, 5, rocksFlink, combiningFlink)},
	},
	{
		name: "large-counts-restart", kind: "large-counts", large: uniformKeys, measure: (*suite).measureRestart,
		contestants: []contestant{largeWeir},
		targets:     restartTargets,
	},
	{
		name: "large-dedupe", kind: "large-dedupe", unit: "records", large: repeatedIDs, measure: (*suite).measureLargeRates,
		contestants: []contestant{largeWeir, smallBatches(7 << 20), largeWeir.evicted(), rocksFlink, rocksFlink.evicted(), rocksStreams},
		targets:     []target{fitsIn(weir, largeMiB), faster(weir, 5, rocksFlink)},
	},
	{
		name: "large-dedupe-restart", kind: "large-dedupe", large: repeatedIDs, measure: (*suite).measureRestart,
		contestants: []contestant{largeWeir},
		targets:     restartTargets,
	},
	{
		name: "large-zipf", kind: "large-counts", unit: "records", large: zipfKeys, measure: (*suite).measureLargeRates,
		contestants: []contestant{largeWeir, rocksFlink, combiningFlink, rocksStreams},
	},
}
