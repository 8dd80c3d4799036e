// Package stream processes endless data in small batches, with the vocabulary
// of Spark's DStream on a typed [Stream].
//
// Make a [Job], read a source, chain operators, end in a sink, and run:
//
//	job := stream.NewJob("hot-search", stream.Config{Checkpoint: state.Dir("checkpoints")})
//	job.Read("queries", socket.Dial("localhost:9999")).
//		FlatMap(strings.Fields).
//		MapToPair(func(w string) (string, int) { return w, 1 }).
//		ReduceByKeyAndWindow("hot", stream.Sum, window.Sliding(10*time.Second, 5*time.Second)).
//		TopN(3, stream.ByValue).
//		Print(3)
//	err := job.Run(ctx)
//
// Most programs need only the types [Job], [Config], [Stream], [Keyed], [Pair] and
// [Batch]. The rest are for connectors and monitors.
//
// # 1. Read
//
// [Job.Read] takes a [Source]: one from packages kafka, socket and file, a [Queue],
// a [Channel], or your own, which gives its records to a [Feed]. One that is also a
// [Replayer] loses nothing in a crash. [Job.TryRead] also gives a source's bad records.
//
// # 2. Transform
//
// A [Stream] has the operators for any record. [Stream.MapToPair] gives a [Keyed],
// which adds those that work by key.
//
//	             Stream                             Keyed
//	Each record  Map, FlatMap, Filter, TryMap       MapValues, Lookup, JoinTable
//	Each batch   Count, Reduce, TopN, Sort          ReduceByKey, GroupByKey, TopNByKey
//	Two streams  Union                              Join, CoGroup, JoinWithin
//	Windows      Window, CountByWindow              ReduceByKeyAndWindow, …AndSession
//	State        Dedupe                             RunningReduceByKey, UpdateStateByKey
//	Timers                                          MapWithState, and then OnTimer
//
// Your functions are called from many goroutines at once, and again for a batch
// that is repeated after a crash. They must not change the records they are given,
// unless the operator says so, because other operators may have the same ones.
// Records stay valid for ever. They keep the order of their source's partition
// until an operator groups them by key; the keys of a batch come in no order.
//
// Windows, TTLs and timers follow the time at which records are read, so a backlog
// counts as now. [Stream.EventTime] puts a stream on the time in its records.
//
// # 3. Write
//
// [Stream.Write] takes a [Sink], which gets each [Batch] at least once. Those of
// packages sqlsink, redissink and kafkasink get it exactly once, as does any
// [TransactionalSink]. [Stream.ForEachBatch] and [Stream.Print] are plain sinks, and
// [Stream.Discard] ends a stream that is of no use.
//
// # 4. Run
//
// [Job.Run] first reports every mistake in the pipeline. [Config.Checkpoint] keeps
// positions and state from run to run. Sources, stateful operators and sinks take a
// name as their first argument, and the checkpoint finds them by that alone, so the
// code around them is free to change; [Job.Migrate] changes a stored type. Where a
// name has a type parameter it is always inferred, and only shortens compile times.
//
// [Job.Status] and [Job.Subscribe] say how a job is doing, and package monitor
// shows that. Package cluster spreads a job over machines, and package streamtest
// runs one on a manual clock.
package stream
