package simulation

import (
	"context"
	"errors"
	"fmt"
	"testing/synctest"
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

var (
	errFault = errors.New("a passing failure")
	errDead  = stream.Permanent(errors.New("the process is dead"))
)

// A call is a process's request to its store, its source or a sink.
type call struct {
	what   string
	effect func() error
	reply  chan error
}

// call applies an effect to the world after some latency, unless this call is
// due to go wrong. A call that has been sent lands even if ctx then ends.
func (p *process) call(ctx context.Context, what string, effect func() error) error {
	c := call{what, effect, make(chan error)}
	p.submit(p.name+" "+what, func() {
		if ctx.Err() != nil {
			c.reply <- context.Cause(ctx)
		} else {
			p.after(p.latency(), func() { p.whenThawed(func() { p.arrive(c) }) })
		}
	})
	return <-c.reply
}

// read is call for an effect with a result, which a late landing throws away.
func read[T any](ctx context.Context, p *process, what string, effect func() (T, error)) (T, error) {
	var result T
	err := p.call(ctx, what, func() (err error) { result, err = effect(); return err })
	if err != nil {
		return *new(T), err
	}
	return result, nil
}

// arrive numbers a call, and answers it as the schedule says.
func (p *process) arrive(c call) {
	if p.dead {
		c.reply <- errDead
		return
	}
	p.calls = append(p.calls, c.what)
	f := p.schedule[len(p.calls)]
	if f != none {
		p.met++
		p.note(fmt.Sprintf("meets a fault at call %d, %s: %v", len(p.calls), c.what, f))
	}
	if f == secondOwner || f == rollbackUnderSecondOwner {
		p.freeze(f == rollbackUnderSecondOwner, func() { c.reply <- p.land(c) })
	} else {
		c.reply <- p.suffer(f, c)
	}
}

func (p *process) suffer(f fault, c call) error {
	switch f {
	case failure:
		return errFault
	case lostReply:
		_ = p.land(c)
		return errFault
	case lateLanding:
		p.landLater(c)
		return errFault
	case crashBefore:
		return p.crash()
	case crashAfter:
		_ = p.land(c)
		return p.crash()
	case crashThenLanding:
		p.landLater(c)
		return p.crash()
	case rollback:
		p.rollBack()
	case rollbackAndCrash:
		p.rollBack()
		return p.crash()
	case gracefulStop:
		p.interrupt()
	}
	return p.land(c)
}

func (p *process) land(c call) error {
	err := c.effect()
	if err != nil {
		p.note(c.what + ": " + err.Error())
	} else {
		p.note(c.what)
	}
	return err
}

// landLater lands a call after its retry, or after a takeover.
func (p *process) landLater(c call) {
	delays := []time.Duration{time.Millisecond, 100 * time.Millisecond, lease + 60*time.Millisecond, 2 * interval}
	p.after(delays[p.random.IntN(len(delays))], func() { _ = p.land(c) })
}

func (p *process) crash() error {
	p.dead = true
	p.interrupt()
	return errDead
}

// interrupt tells the process to stop, and lets it react before it gets any reply.
func (p *process) interrupt() {
	p.stop()
	synctest.Wait()
}

func (p *process) rollBack() { p.store.rollBack(1 + p.random.IntN(6)) }

// freeze holds up every call of this process while another takes over.
func (p *process) freeze(thenRollBack bool, resume func()) {
	p.frozenUntil = time.Now().Add(lease + time.Duration(1+p.random.IntN(4))*interval/2)
	p.start()
	p.after(time.Until(p.frozenUntil), func() {
		if thenRollBack {
			p.rollBack()
		}
		resume()
	})
}

// whenThawed runs an event now, or soon after the process has stopped being frozen.
func (p *process) whenThawed(run func()) {
	if wait := time.Until(p.frozenUntil); wait > 0 {
		p.after(wait+p.latency(), func() { p.whenThawed(run) })
	} else {
		run()
	}
}
