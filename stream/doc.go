// Package stream processes endless data in small batches, with the vocabulary
// of Spark's DStream on a typed [Stream].
//
// Make a [Job], read a [Source], chain operators, end in a [Sink], and run:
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
// # Names
//
// Sources, stateful operators and sinks take a name. The checkpoint finds them
// by that name alone, so the code around them is free to change.
//
// Some methods give the name a type parameter, which is always inferred. That
// keeps the compiler from building them for every stream that does not use them.
//
// # Your functions
//
// Functions given to operators are called from many goroutines at once, and are
// called again for a batch that is repeated after a crash. They must not change
// the records they are given, unless the operator says so, because other
// operators may have the same ones. Records stay valid for ever.
//
// # Time
//
// Windows, TTLs and timers follow the time at which records are read, unless
// [Stream.EventTime] puts a stream on the time in its records.
//
// # Order
//
// Records keep the order of their source's partition until an operator groups
// them by key. The keys of a batch then come in no particular order.
package stream
