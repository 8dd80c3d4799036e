package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/weirstream/weir/stream"
)

// A fault is what happens at one call.
type fault int

const (
	none fault = iota
	failure
	lostReply
	lateLanding
	crashBefore
	crashAfter
	crashThenLanding
	rollback
	rollbackAndCrash
	secondOwner
	rollbackUnderSecondOwner
	gracefulStop
	faults
)

func (f fault) String() string {
	return [...]string{"none", "failure", "lost reply", "late landing", "crash before", "crash after", "crash, then landing",
		"rollback", "rollback and crash", "second owner", "rollback under a second owner", "graceful stop"}[f]
}

// A schedule gives the faults by the number of their call.
type schedule map[int]fault

const (
	interval = time.Second
	lease    = 500 * time.Millisecond
)

// A world is what outlives a process: the input, the store and the sinks.
type world struct {
	job      func(*process) *stream.Job
	began    time.Time
	schedule schedule
	seed     int // varies the delays, the depth of a rollback and the job's settings
	running  sync.WaitGroup
	// ignoreLedger plants a bug in the sinks.
	ignoreLedger bool

	mu       sync.Mutex
	calls    int
	met      int // how many faults have happened
	store    disk
	sinks    map[string]*database
	plain    map[int64][]count // what a sink with no ledger got, by batch
	problems []error
}

// A process is one run of the job.
type process struct {
	*world
	stop        context.CancelFunc
	dead        bool
	frozenUntil time.Time
}

var (
	errFault = errors.New("a passing failure")
	errDead  = stream.Permanent(errors.New("the process is dead"))
)

// supervise runs the job again and again, until a run that has met no fault
// ends of its own accord.
func (w *world) supervise() {
	for range 50 {
		ctx, stop := context.WithCancel(context.Background())
		p := &process{world: w, stop: stop}
		err := w.job(p).Run(ctx)
		stopped := ctx.Err() != nil
		stop()
		w.mu.Lock()
		expected := p.dead || errors.Is(err, stream.ErrDeposed) || errors.Is(err, stream.ErrRolledBack) || errors.Is(err, errFault)
		if p.dead = true; err != nil && !expected {
			w.problems = append(w.problems, err)
		}
		w.mu.Unlock()
		if !expected && (err != nil || !stopped) {
			return
		}
	}
	panic("the job never finishes")
}

func (p *process) config() stream.Config {
	config := stream.Config{Interval: interval, Lease: lease, Checkpoint: store{p}, Workers: 1 + p.seed%2, Logger: slog.New(slog.DiscardHandler)}
	config.Savepoints, config.History = 2, 3*interval
	if p.seed%3 == 1 {
		config.Budget = 200 // for early batches
	}
	return config
}

// call applies an effect to the world, unless this call is due to go wrong.
func (p *process) call(effect func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.thaw(); p.dead {
		return errDead
	}
	p.calls++
	f := p.schedule[p.calls]
	if f != none {
		p.met++
	}
	switch f {
	case failure:
		return errFault
	case lostReply:
		_ = effect()
		return errFault
	case lateLanding:
		p.later(effect)
		return errFault
	case crashAfter:
		_ = effect()
		return p.crash()
	case crashThenLanding:
		p.later(effect)
		return p.crash()
	case rollback:
		p.rollBack()
	case rollbackAndCrash:
		p.rollBack()
		return p.crash()
	case crashBefore:
		return p.crash()
	case secondOwner, rollbackUnderSecondOwner:
		p.freeze(f == rollbackUnderSecondOwner)
	case gracefulStop:
		p.stop()
	}
	return effect()
}

func (p *process) crash() error {
	p.dead = true
	p.stop()
	return errDead
}

func (p *process) rollBack() { p.store.rollBack(1 + (p.seed+p.calls)%6) }

// later lands a call after its retry, or after a takeover.
func (p *process) later(effect func() error) {
	delays := []time.Duration{time.Millisecond, 100 * time.Millisecond, lease + 60*time.Millisecond, 2 * interval}
	delay := delays[(p.seed+p.calls)%len(delays)]
	p.running.Go(func() {
		time.Sleep(delay)
		p.mu.Lock()
		defer p.mu.Unlock()
		_ = effect()
	})
}

// freeze holds up every call of this process while another takes over.
func (p *process) freeze(thenRollBack bool) {
	p.frozenUntil = time.Now().Add(lease + time.Duration(1+(p.seed+p.calls)%4)*interval/2)
	p.running.Go(p.supervise)
	if p.thaw(); thenRollBack {
		p.rollBack()
	}
}

func (p *process) thaw() {
	for time.Now().Before(p.frozenUntil) {
		wait := time.Until(p.frozenUntil)
		p.mu.Unlock()
		time.Sleep(wait)
		p.mu.Lock()
	}
}

func (w *world) complain(format string, args ...any) {
	w.problems = append(w.problems, fmt.Errorf(format, args...))
}

// read is call for an effect with a result, which a late landing throws away.
func read[T any](p *process, effect func() (T, error)) (T, error) {
	results := make(chan T, 1)
	err := p.call(func() error {
		result, err := effect()
		results <- result
		return err
	})
	if err != nil {
		return *new(T), err
	}
	return <-results, nil
}
