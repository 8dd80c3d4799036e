package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/weirstream/weir/stream"
)

const (
	interval = time.Second
	lease    = 500 * time.Millisecond
	mostRuns = 50
)

// A world is what outlives a process: the input, the store and the sinks. Only
// its scheduler's events change it.
type world struct {
	schedule schedule
	seed     int // varies the delays, the depth of a rollback and the job's settings
	// ignoreLedger plants a bug in the sinks.
	ignoreLedger bool

	*scheduler
	job            func(*process) *stream.Job
	began          time.Time
	started, ended int      // processes
	calls          []string // what each call was for
	met            int      // how many faults have happened
	store          disk
	sinks          map[string]*database
	plain          map[int64][]count // what a sink with no ledger got, by batch
	trace          []string          // everything that has happened
	problems       []error
}

// A process is one run of the job.
type process struct {
	*world
	name        string
	stop        context.CancelFunc
	dead        bool
	frozenUntil time.Time
}

// run runs a job again and again, until a run ends of its own accord. It must be
// called in a synctest bubble.
func (w *world) run(job func(*process) *stream.Job) {
	w.scheduler, w.job, w.began = newScheduler(w.seed), job, time.Now()
	w.sinks, w.plain = map[string]*database{"totals": {}, "window": {}, "fresh": {}}, map[int64][]count{}
	w.start()
	w.runWhile(func() bool { return w.ended < w.started })
}

func (w *world) start() {
	if w.started == mostRuns {
		w.complain("the job never finishes")
		return
	}
	w.started++
	ctx, stop := context.WithCancel(context.Background())
	p := &process{world: w, name: fmt.Sprint("run ", w.started), stop: stop}
	p.note("starts")
	go func() {
		err := w.job(p).Run(ctx)
		w.submit(p.name, func() { p.end(err, ctx.Err() != nil) })
	}()
}

// end starts another process if a fault has ended this one.
func (p *process) end(err error, stopped bool) {
	p.ended++
	cause := p.knownCause(err)
	p.note(fmt.Sprint("ends: ", cause))
	p.dead = true
	p.interrupt()
	switch {
	case cause != nil || err == nil && stopped:
		p.start()
	case err != nil:
		p.complain("%w", err)
	}
}

// knownCause returns the result of a fault that explains a run's error, or nil.
func (p *process) knownCause(err error) error {
	if p.dead {
		return errDead
	}
	for _, cause := range []error{stream.ErrDeposed, stream.ErrRolledBack, errFault} {
		if errors.Is(err, cause) {
			return cause
		}
	}
	return nil
}

func (p *process) config() stream.Config {
	config := stream.Config{Interval: interval, Lease: lease, Checkpoint: store{p}, Workers: 1 + p.seed%2, StateLimit: p.seed % 3 / 2, Logger: slog.New(slog.DiscardHandler)}
	config.Savepoints, config.History = 2, 3*interval
	if p.seed%3 == 1 {
		config.Budget = 200 // for early batches
	}
	return config
}

func (p *process) note(what string) {
	p.trace = append(p.trace, time.Since(p.began).String()+" "+p.name+" "+what)
}

// String returns what decided the world's course, and its trace.
func (w *world) String() string {
	return fmt.Sprintf("seed %d, faults %v:\n%s", w.seed, w.schedule, strings.Join(w.trace, "\n"))
}

func (w *world) complain(format string, args ...any) {
	w.problems = append(w.problems, fmt.Errorf(format, args...))
}
