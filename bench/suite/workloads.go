package main

import (
	"context"
	"slices"
)

// A workload is one table of the report.
type workload struct {
	name, unit string
	// kind is the contestants' name for it.
	kind  string
	input preparer
	// large takes the place of input in a workload with large state.
	large largeInput
	// jvmShare, unless it is zero, is the fraction of the input that the JVM peers get. It is set
	// only where that leaves them several batches of their best size. It is therefore never set for
	// a word count, which Spark does best in one batch.
	jvmShare float64
	// longPasses says that one pass is enough to warm a JVM up.
	longPasses  bool
	contestants []contestant
	targets     []target
	// measure, if set, replaces [suite.measureRates].
	measure func(*suite, context.Context, workload) []entry
}

var (
	wordCounters    = []contestant{weir, weirFields, goLoop, tunedGoLoop, dstream, structured, flink}
	allWordCounters = slices.Concat(wordCounters, []contestant{dstreamOps})
	kafkaPeers      = []contestant{dstream, structured, flink, kafkaStreams}
	heavyOneCore    = contestant{name: weirOneCore.name, program: "contestant", variant: "-across", keys: []string{heavyMap}, cores: 1}
	countsPeers     = slices.Concat(kafkaPeers, []contestant{dstreamOps})
)

const (
	zipfLines   = 8_000_000
	countsLines = 20_000_000
	bidLines    = 30_000_000
	heavyLines  = 4_000_000 // This is enough that the time for the second process to join is a small part.
	heavyMap    = "hashes=200"
)

// zipfWords also gives the latency workload its rate.
var zipfWords = workload{
	name: "words-zipf", kind: "words", unit: "words", input: wordsOf(zipf, zipfLines),
	contestants: allWordCounters,
	targets: []target{
		faster(weir, 10, dstream, dstreamOps), faster(weir, 5, flink), faster(weir, 4, goLoop),
		faster(weirFields, 4, dstream, dstreamOps), faster(weirFields, 1.5, goLoop),
	},
}

// The input sizes make each of Weir's passes last half a second or more, and span several
// checkpoints in the workloads that have them.
var workloads = []workload{
	zipfWords,
	{
		name: "words-uniform", kind: "words", unit: "words", input: wordsOf(uniform, 2_500_000), longPasses: true,
		contestants: allWordCounters,
		targets:     []target{faster(weir, 20, dstream, dstreamOps), faster(weir, 4, goLoop)},
	},
	{
		name: "words-code", kind: "words", unit: "words", input: wordsOf(code, 8_000_000), longPasses: true,
		contestants: wordCounters,
		targets:     []target{faster(weir, 2, goLoop)},
	},
	{
		name: "words-chinese", kind: "words", unit: "words", input: wordsOf(chinese, 2_000_000), longPasses: true,
		contestants: wordCounters,
		targets:     []target{faster(weir, 2, goLoop)},
	},
	{
		name: "cores", kind: "words", unit: "words", input: wordsOf(zipf, zipfLines),
		contestants: []contestant{weir, weirOneCore},
		targets:     []target{faster(weir, 1.7, weirOneCore)},
	},
	{
		name: "hot", kind: "hot", unit: "queries", input: slidesOf(150_000), longPasses: true,
		contestants: []contestant{weir, dstream, dstreamOps},
		targets:     []target{faster(weir, 10, dstream, dstreamOps)},
	},
	{
		name: "join", kind: "join", unit: "lines", input: joinedBatchesOf(200_000), jvmShare: 0.3,
		contestants: []contestant{weir, dstream, dstreamOps, flink},
		targets:     []target{faster(weir, 2, dstream, dstreamOps, flink)},
	},
	{
		name: "hot-items", kind: "hot-items", unit: "bids", input: bidsFor(hotItems, bidLines),
		contestants: []contestant{weir, flink},
		targets:     []target{faster(weir, 5, flink)},
	},
	{
		name: "sessions", kind: "sessions", unit: "bids", input: bidsFor(sessions, bidLines),
		contestants: []contestant{weir, flink},
		targets:     []target{faster(weir, 2, flink)},
	},
	{
		name: "counts", kind: "counts", unit: "words", input: topicOf(zipf, countsLines, tallyWords), jvmShare: 0.2,
		contestants: slices.Concat([]contestant{weir, weirCluster}, countsPeers),
		targets:     []target{faster(weir, 5, countsPeers...), leaner(weir, 5, countsPeers...), faster(weirCluster, 2, countsPeers...)},
		measure:     (*suite).measureRatesAndHeaps,
	},
	{
		name: "cluster-heavy", kind: "counts", unit: "words", input: topicOf(zipf, heavyLines, tallyWords),
		contestants: []contestant{heavyOneCore, weirCluster.with(heavyMap)},
		targets:     []target{faster(weirCluster, 1.6, heavyOneCore)},
	},
	{
		name: "cluster-latency", kind: "counts", input: topicOf(zipf, heavyLines, tallyWords),
		contestants: []contestant{weirUnsharded, weirCluster, weirCluster.with("kill=true").named("weir-cluster-killed")},
		measure:     (*suite).measureShuffle,
	},
	{
		name: "drain", kind: "drain", unit: "messages", input: topicOf(zipf, countsLines, tallyLine),
		contestants: []contestant{weir, floor},
	},
	{
		name: "orders", kind: "orders", unit: "orders", input: topicOf(orders, 8_000_000, tallyOrder), jvmShare: 0.5,
		contestants: slices.Concat([]contestant{weir}, kafkaPeers),
		targets:     []target{faster(weir, 2, kafkaPeers...)},
	},
	{
		name: "socket", kind: "socket", unit: "lines", input: fileOf(zipf, countsLines, tallyLine),
		contestants: []contestant{weir, floor},
	},
	{
		name: "latency", kind: "latency",
		contestants: []contestant{weir, dstream},
		targets:     []target{prompter(weir, 10, dstream)},
		measure:     (*suite).measureLatencies,
	},
	{
		name: "latency-10ms", kind: "latency",
		contestants: []contestant{weir},
		targets:     []target{punctual(weir, 99)},
		measure:     (*suite).measureShortTicks,
	},
}
