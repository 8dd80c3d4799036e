// Package retry spaces out attempts at something that may work later.
package retry

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"
)

// A Backoff gives jittered delays, each twice as long as the one before. The zero value is
// ready to use.
type Backoff struct {
	// First and Longest bound the delays. They are 50 ms and 3 s by default.
	First, Longest time.Duration
	delay          time.Duration
}

// Wait sleeps for the next delay. If ctx ends first it returns the cause.
func (b *Backoff) Wait(ctx context.Context) error {
	b.delay = min(cmp.Or(2*b.delay, b.First, 50*time.Millisecond), cmp.Or(b.Longest, 3*time.Second))
	return Pause(ctx, b.delay-jitter(b.delay/4))
}

// jitter returns a duration below limit. It is seeded from the clock's nanoseconds, so real
// processes get different delays while a run on a fake clock repeats exactly.
func jitter(limit time.Duration) time.Duration {
	random := rand.New(rand.NewPCG(uint64(time.Now().UnixNano()), 0))
	return time.Duration(random.Int64N(int64(limit)))
}

// Pause sleeps for d. If ctx ends first it returns the cause.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Reset returns to the shortest delay.
func (b *Backoff) Reset() { b.delay = 0 }

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// Permanent wraps err to say that another attempt would fail in the same way.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanent{err}
}

// IsPermanent reports whether err wraps the result of [Permanent].
func IsPermanent(err error) bool {
	_, ok := errors.AsType[permanent](err)
	return ok
}

type bad struct{ error }

func (b bad) Unwrap() error { return b.error }

// Bad wraps err to say that it is the fault of one record, which the job can go on without.
func Bad(err error) error {
	if err == nil {
		return nil
	}
	return bad{err}
}

// IsBad reports whether err wraps the result of [Bad], and is not also permanent.
func IsBad(err error) bool {
	_, ok := errors.AsType[bad](err)
	return ok && !IsPermanent(err)
}

// Do calls attempt, with backoff, until it succeeds, it fails permanently or ctx ends. It logs each
// failure, and a success that follows one. The log names the action as what.
func Do(ctx context.Context, log *slog.Logger, what string, attempt func() error) error {
	var backoff Backoff
	for failures := 0; ; failures++ {
		err := attempt()
		if err == nil && failures > 0 {
			log.Info(what+" succeeded", "attempt", failures+1)
		}
		if err == nil || IsPermanent(err) {
			return err
		}
		if ctx.Err() == nil {
			log.Warn(what+" failed; retrying", "attempt", failures+1, "error", err)
		}
		if cause := backoff.Wait(ctx); cause != nil {
			return errors.Join(cause, err)
		}
	}
}
