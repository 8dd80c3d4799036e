package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const programStart = `package main

import (
	"context"
	"time"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/window"
)

var job = stream.NewJob("compile-%d", stream.Config{Checkpoint: state.Memory()})

func main() { _ = job.Run(context.Background()) }
`

// Each record type has a field of its own, so that the compiler cannot share their code.
const onePipeline = `
type record%[1]d struct {
	Key   string
	N%[1]d int
	At    time.Time
}

func init() {
	job.Read("in%[1]d", stream.Queue([]record%[1]d{{}})).
		Filter(func(r record%[1]d) bool { return r.N%[1]d >= 0 }).
		MapToPair(func(r record%[1]d) (string, record%[1]d) { return r.Key, r }).
		ReduceByKeyAndWindow("sums%[1]d", func(a, b record%[1]d) record%[1]d { a.N%[1]d += b.N%[1]d; return a }, window.Tumbling(time.Second)).
		Print(1)
}
`

// BenchmarkCompile builds and links a program of ten pipelines over ten struct types,
// with the library itself already compiled.
func BenchmarkCompile(b *testing.B) {
	build(b, 0)
	var cpu time.Duration
	for b.Loop() {
		cpu += build(b, 10)
	}
	b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s/op")
}

// build returns the processor time that it took. The job's name differs each time, so
// the build cache cannot have the program.
func build(b *testing.B, pipelines int) time.Duration {
	program := fmt.Appendf(nil, programStart+"\nvar _ = window.Tumbling(time.Second)\n", time.Now().UnixNano())
	for i := range pipelines {
		program = fmt.Appendf(program, onePipeline, i)
	}
	folder := b.TempDir()
	file := filepath.Join(folder, "main.go")
	require.NoError(b, os.WriteFile(file, program, 0o600))
	command := exec.Command("go", "build", "-o", filepath.Join(folder, "program"), file)
	output, err := command.CombinedOutput()
	require.NoError(b, err, "%s", output)
	return command.ProcessState.UserTime() + command.ProcessState.SystemTime()
}
