package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/weirstream/weir/internal/retry"
)

// Only a running job's owner may swap its head, so anyone else who wants a
// savepoint leaves its name in this blob.
const request = "savepoint-request"

const mostManual = 100

var (
	requestCodec  = mustCodec[string]()
	savepointName = regexp.MustCompile(`^\pL[\pL\pN._-]{0,99}$`) // so it is never taken for a time
)

func (m *Manifest) checkNewSavepoint(name string) error {
	_, taken := m.Savepoint(name)
	switch {
	case !savepointName.MatchString(name):
		return fmt.Errorf("%q cannot name a savepoint; start with a letter, and use up to 100 letters, digits, dots, hyphens and underscores", name)
	case taken:
		return fmt.Errorf("there is already a savepoint %q; choose another name, or remove it with `weir savepoint delete`", name)
	case len(m.savepoints(Manual)) >= mostManual:
		return fmt.Errorf("the job has %d named savepoints, which is the limit; remove some with `weir savepoint delete`", mostManual)
	}
	return nil
}

// CreateSavepoint takes a savepoint of a job that is stopped, or has the owner
// of a running one take it.
func (c *Checkpoint) CreateSavepoint(ctx context.Context, name string, now time.Time) (Savepoint, error) {
	if err := c.manifest.checkNewSavepoint(name); err != nil {
		return Savepoint{}, err
	}
	err := c.borrow(ctx)
	if errors.Is(err, ErrRunning) {
		return c.request(ctx, name)
	}
	if err == nil {
		err = c.keep(ctx, name, Manual, now, c.sign)
	}
	p, _ := c.manifest.Savepoint(name)
	return p, overtaken(err)
}

func (c *Checkpoint) request(ctx context.Context, name string) (Savepoint, error) {
	data, err := seal(requestCodec, name)
	if err == nil {
		err = c.store.Put(ctx, c.job, request, data)
	}
	for deadline := time.Now().Add(2*c.manifest.Lease + 2*time.Second); err == nil && time.Now().Before(deadline); {
		if p, taken := c.manifest.Savepoint(name); taken {
			return p, nil
		}
		if err = retry.Pause(ctx, standbyPoll); err == nil {
			err = c.loadHead(ctx)
		}
	}
	if err == nil {
		err = errors.New("the running job has not taken the savepoint yet; look for it with `weir savepoint list`, or try again")
	}
	return Savepoint{}, err
}

// AwaitRequest returns the name of a savepoint, once someone asks for one.
func (c *Checkpoint) AwaitRequest(ctx context.Context, lease time.Duration) (string, error) {
	for {
		if err := retry.Pause(ctx, min(lease, time.Second)); err != nil {
			return "", err
		}
		data, _ := c.store.Get(ctx, c.job, request)              // commits report an outage
		if name, err := unseal(requestCodec, data); err == nil { // or there is none, or it is half written
			return name, nil
		}
	}
}

// Grant takes the savepoint that was asked for, if it can, and ends the request.
func (c *Checkpoint) Grant(ctx context.Context, name string, now time.Time) (err error) {
	if current := c.Manifest(); current.checkNewSavepoint(name) != nil {
		err = c.rearrange(ctx, func(*Manifest) {}, request)
	} else {
		err = c.keep(ctx, name, Manual, now, func(*Manifest) {}, request)
	}
	if err != nil {
		return fmt.Errorf("taking savepoint %q: %w", name, err)
	}
	return nil
}
