// Package simulation has only tests. They run a job with state, windows and
// sinks on a fake clock, make calls to its store, source and sinks fail in every
// way that those can, and compare its output with a naive computation.
//
// Each call is failed in turn, and then seeded schedules fail several in one
// run. For more of those:
//
//	go test ./internal/testing/simulation -timeout 0 -schedules 100000
//
// A seed repeats exactly. A failure prints its seed and its trace, and this runs
// that seed alone:
//
//	go test ./internal/testing/simulation -run Seeded -seed 77 -schedules 1
package simulation
