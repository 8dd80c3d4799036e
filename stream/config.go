package stream

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/state"
)

// Config is a job's settings. The zero value suits a job with no state.
type Config struct {
	// Interval is the time between batches, Spark's batch duration: one second
	// by default, and at least a millisecond. Each batch costs one commit.
	Interval time.Duration

	// Checkpoint keeps positions, state and open windows from run to run. A job
	// with state or windows must name one, if only state.Memory().
	Checkpoint state.Store

	// Once makes sources stop at the end that their input had at the start.
	Once bool

	// Workers is how many goroutines run operators: GOMAXPROCS by default, and
	// at most 1,024.
	Workers int

	// Budget is roughly how many bytes one batch may hold while it fills: 256 MiB
	// by default, or if that is less, an equal share of 1/32 of the memory among the
	// process's shards and jobs. A batch that reaches it is made before its tick. Under
	// a backlog of distinct keys, batches take up to six times as much.
	Budget int

	// StateLimit is how many bytes of memory state and windows may take. What does
	// not fit is read from disk, which is slower. The shards of a job in one process
	// share the limit. By default all of a process's jobs share about a fifth of
	// GOMEMLIMIT, the container or the machine. See docs/state.md.
	StateLimit int
	// StateDir is the folder, on a local disk, for state that does not fit in memory:
	// $TMPDIR by default, or else /var/tmp. It is only a cache of the checkpoint, and
	// nothing is left in it when the process ends.
	StateDir string
	// StopTimeout is how long a cancelled run may take to emit and commit what
	// it has received: 20 seconds by default.
	StopTimeout time.Duration

	// Lease is how long the job must be silent before a second copy, which has
	// been standing by, takes over: 10 seconds by default. A restart after a crash
	// waits that long too. If it is negative, any new run takes over at once.
	Lease time.Duration

	// Savepoints is how many earlier checkpoints the job keeps for `weir rewind`,
	// spread over the last History: 5 over an hour by default, at most 100, and
	// none if it is negative. Each may take as much room in the store as the
	// job's state does.
	Savepoints int
	History    time.Duration

	// Logger gets warnings and news: slog.Default() by default.
	Logger *slog.Logger

	// Clock is the system's by default. Package streamtest has a manual one.
	Clock Clock
}

// A Clock decides when batches are made.
type Clock interface {
	Now() time.Time
	// At returns a channel that receives once the time has come.
	At(time.Time) <-chan time.Time
}

type systemClock struct{}

func (systemClock) Now() time.Time                  { return time.Now() }
func (systemClock) At(t time.Time) <-chan time.Time { return time.After(time.Until(t)) }

// mostWorkers is there because a keyed operator has buffers for each pair of workers.
const mostWorkers = 1024

func (c Config) check() error {
	var errs []error
	if c.Workers > mostWorkers {
		errs = append(errs, fmt.Errorf("stream: Workers %d is over %d; leave it zero for one on each core, and use Lookup to wait for a service", c.Workers, mostWorkers))
	}
	if c.Interval != 0 && c.Interval < time.Millisecond {
		errs = append(errs, fmt.Errorf("stream: Interval %v is below a millisecond; try time.Second", c.Interval))
	}
	if c.Lease > 0 && c.Lease < 10*time.Millisecond {
		errs = append(errs, fmt.Errorf("stream: Lease %v is below 10ms, too short to renew; try 10*time.Second", c.Lease))
	}
	if c.Savepoints > 100 || c.History < 0 {
		errs = append(errs, fmt.Errorf("stream: Savepoints %d is over 100, or History %v is negative; try 5 and time.Hour", c.Savepoints, c.History))
	}
	if c.Workers < 0 || c.Budget < 0 || c.StateLimit < 0 || c.StopTimeout < 0 {
		errs = append(errs, fmt.Errorf("stream: one of Workers %d, Budget %d, StateLimit %d and StopTimeout %v is negative; leave it zero for the default",
			c.Workers, c.Budget, c.StateLimit, c.StopTimeout))
	}
	return errors.Join(errs...)
}

// withDefaults also replaces values that check refuses, so that a graph can be
// built and its other mistakes found.
func (c Config) withDefaults() Config {
	c.Interval = cmp.Or(max(c.Interval, 0), time.Second)
	if c.Workers <= 0 || c.Workers > mostWorkers {
		c.Workers = min(runtime.GOMAXPROCS(0), mostWorkers)
	}
	c.StateDir = cmp.Or(c.StateDir, segment.DefaultFolder())
	c.StopTimeout = cmp.Or(c.StopTimeout, 20*time.Second)
	c.Lease = cmp.Or(c.Lease, 10*time.Second)
	c.Savepoints, c.History = cmp.Or(c.Savepoints, 5), cmp.Or(c.History, time.Hour)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.Clock == nil {
		c.Clock = systemClock{}
	}
	return c
}

// forEngine leaves the observer and the reports to the caller.
func (c Config) forEngine(job string, topology engine.Topology) engine.Config {
	log := c.Logger.With("job", job)
	if shard := topology.Shard(); !shard.Alone() {
		log = log.With("shard", shard.Index)
	}
	return engine.Config{
		Name: job, Interval: c.Interval, Store: c.Checkpoint, Workers: c.Workers, Budget: c.Budget, StateLimit: c.StateLimit, StateDir: c.StateDir,
		StopTimeout: c.StopTimeout, Lease: max(c.Lease, 0), History: checkpoint.History{Count: max(c.Savepoints, 0), Span: c.History},
		Clock: c.Clock, Log: log, Topology: topology,
	}
}
