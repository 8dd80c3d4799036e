// Package streamtest tests pipelines with batches in and batches out, on a
// manual clock, with no sleeps.
//
// [Run] suits a pipeline with one input and one output. A [Harness] takes any
// job, and can crash and restart it. Both keep a real checkpoint, in memory, so
// state goes through the same codecs as in production.
package streamtest

import (
	"errors"
	"fmt"
	"testing"

	"github.com/weirstream/weir/internal/terminal"
	"github.com/weirstream/weir/stream"
)

// Run feeds a pipeline one batch a tick, and returns the batches that it emits.
// Ticks are a second apart, and the first is one second after the Unix epoch.
func Run[T, U any](t testing.TB, pipeline func(stream.Stream[T]) stream.Stream[U], batches [][]T) [][]U {
	t.Helper()
	out, err := run(pipeline, batches)
	if err != nil {
		t.Fatal(err)
	}
	return out.Records()
}

// Print is [Run] for Example functions. It prints a line for each batch that is
// emitted: its time in seconds, and its records.
func Print[T, U any](pipeline func(stream.Stream[T]) stream.Stream[U], batches [][]T) {
	out, err := run(pipeline, batches)
	for _, batch := range out.Batches() {
		fmt.Printf("%ds: %s\n", batch.Time.Unix(), terminal.Sprint(batch.Records))
	}
	if err != nil {
		fmt.Println(err)
	}
}

func run[T, U any](pipeline func(stream.Stream[T]) stream.Stream[U], batches [][]T) (*Output[U], error) {
	h := New(stream.Config{})
	in, out := h.Input[T](), new(Output[U])
	h.Deploy(func(job *stream.Job) { pipeline(job.Read("input", in)).Write("output", out) })
	for _, batch := range batches {
		in.Add(batch...)
		if err := h.Tick(); err != nil {
			return out, err
		}
	}
	return out, h.Stop()
}

// Equal fails the test unless got and want hold the same batches, whatever the
// order of the records within each.
func Equal[T any](t testing.TB, got, want [][]T) {
	t.Helper()
	if err := differ(got, want); err != nil {
		t.Errorf("%v\n got: %s\nwant: %s", err, terminal.Sprint(got), terminal.Sprint(want))
	}
}

func differ[T any](got, want [][]T) error {
	if len(got) != len(want) {
		return errors.New("the number of batches differs")
	}
	for i := range want {
		if err := compare(got[i], want[i], oneBucket, deepEqual); err != nil {
			return fmt.Errorf("batch %d %w", i+1, err)
		}
	}
	return nil
}
