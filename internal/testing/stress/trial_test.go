//go:build chaos && linux

package stress

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/connector/storeurl"
	"github.com/weirstream/weir/internal/engine/memory"
	"github.com/weirstream/weir/stream"
)

const (
	mib = 1 << 20
	// trialVariable makes this program run the trial that it holds.
	trialVariable = "WEIR_STRESS_TRIAL"
)

// A trial is one run of a job, with default settings, in a process of its own.
type trial struct {
	Job         string // in pipelines or drivers
	Store, Name string
	Cap         int // of memory, in MiB
	// Records is where the input ends. Each has Text bytes, and one of Keys keys,
	// or a new one if that is zero.
	Records, Text, Keys int
	// Size is the number of panes, connections or partitions.
	Size    int
	Brokers []string
	Topic   string
	// Weigh has the live heap read once the job is at rest.
	Weigh bool
}

type outcome struct {
	Err                 string
	Records             int // that it committed
	Head, Heap, PeakRSS int
	CPU                 time.Duration
}

func (o *outcome) count(r stream.Report) { o.Records += r.Records }

func (o outcome) String() string {
	return fmt.Sprintf("%d records, %.2f s of CPU, peak RSS %d MiB", o.Records, o.CPU.Seconds(), o.PeakRSS/mib)
}

func TestMain(m *testing.M) {
	encoded := os.Getenv(trialVariable)
	if encoded == "" {
		os.Exit(m.Run())
	}
	var tr trial
	if err := json.Unmarshal([]byte(encoded), &tr); err != nil {
		panic(err)
	}
	if err := json.NewEncoder(os.Stdout).Encode(tr.runHere()); err != nil {
		panic(err)
	}
}

func (tr trial) run(t *testing.T) (o outcome) {
	t.Helper()
	tr.Store, tr.Name = cmp.Or(tr.Store, t.TempDir()), cmp.Or(tr.Name, "trial")
	encoded, err := json.Marshal(tr)
	require.NoError(t, err)
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), trialVariable+"="+string(encoded), fmt.Sprintf("GOMEMLIMIT=%dMiB", tr.Cap)), os.Stderr
	out, err := child.Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(out, &o))
	o.CPU = child.ProcessState.UserTime() + child.ProcessState.SystemTime()
	return o
}

func (tr trial) runHere() (o outcome) {
	err := cmp.Or(tr.confine(), tr.drive(&o))
	if err != nil {
		o.Err = err.Error()
	}
	o.PeakRSS = peakRSS()
	return o
}

// confine makes the process like one in a container, where Weir knows the cap and
// the collector does not. The kernel's limit is only a backstop, since it counts
// pages that were never touched or have been given back.
func (tr trial) confine() error {
	backstop := uint64(3 * memory.Total())
	debug.SetMemoryLimit(math.MaxInt64)
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: backstop, Max: backstop})
}

func (tr trial) drive(o *outcome) error {
	store, err := storeurl.Open(tr.Store)
	if err != nil {
		return err
	}
	defer func() {
		head, _ := store.Head(context.Background(), tr.Name)
		o.Head = len(head)
	}()
	config := stream.Config{
		Checkpoint: store, Once: true,
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
	}
	if driver := drivers[tr.Job]; driver != nil {
		return driver(tr, config, o.count)
	}
	job := stream.NewJob(tr.Name, config)
	job.Subscribe(o.count)
	source := &counter{trial: tr}
	if tr.Weigh {
		before := liveHeap()
		source.atRest = func() { o.Heap = liveHeap() - before }
	}
	pipelines[tr.Job](job.Read("in", source), tr)
	return job.Run(context.Background())
}

// peakRSS does not use rusage, which counts the parent's memory before the exec.
func peakRSS() (bytes int) {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscan(rest, &bytes); err != nil {
		panic(err)
	}
	return bytes << 10
}

type record struct {
	Key  int
	Text string
}

// A counter is a backlog of a trial's records.
type counter struct {
	trial
	atRest func()
}

func (c *counter) Read(ctx context.Context, feed *stream.Feed[record]) error {
	err := c.emit(ctx, feed, int(feed.Positions()["0"].Offset), c.Records)
	if c.atRest != nil {
		time.Sleep(15 * time.Second) // until the job has let go of its recent commits
		c.atRest()
	}
	return err
}

func (c *counter) Replay(ctx context.Context, ranges []stream.Range, feed *stream.Feed[record]) error {
	return c.emit(ctx, feed, int(ranges[0].From.Offset), int(ranges[0].Until.Offset))
}

func (c *counter) emit(ctx context.Context, feed *stream.Feed[record], from, until int) (err error) {
	const blockBytes, overhead = 256 << 10, 24
	for n := max(blockBytes/(c.Text+overhead), 1); from < until && err == nil && ctx.Err() == nil; from += n {
		first, end := from, min(from+n, until)
		err = feed.EmitBlock(stream.Block[record]{
			Range:  stream.Range{Partition: "0", From: stream.Position{Offset: int64(first)}, Until: stream.Position{Offset: int64(end)}},
			Size:   (end - first) * (c.Text + overhead),
			Decode: func(chunk []record, emit func([]record)) error { c.decode(first, end, chunk, emit); return nil },
		})
	}
	return err
}

func (c *counter) decode(from, until int, chunk []record, emit func([]record)) {
	for i := from; i < until; i++ {
		chunk = append(chunk, record{i % cmp.Or(c.Keys, math.MaxInt), strings.Repeat("x", c.Text)})
		if len(chunk) == cap(chunk) || i == until-1 {
			emit(chunk)
			chunk = chunk[:0]
		}
	}
}
