package checkpoint

import (
	"cmp"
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

// CreateSavepoint takes a savepoint of a job that is stopped, or has the owners
// of a running one take it.
func (j *Job) CreateSavepoint(ctx context.Context, name string, now time.Time) (Savepoint, error) {
	err := j.whole.checkNewSavepoint(name)
	if _, taken := j.AnySavepoint(name); err == nil && taken {
		err = fmt.Errorf("some shards already have a savepoint %q; choose another name, or remove it with `weir savepoint delete`", name)
	}
	if err = cmp.Or(err, j.lost); err == nil {
		err = j.take(ctx, Savepoint{Name: name, Reason: Manual, Taken: now.UnixNano()})
	}
	if err == nil {
		err = j.listSavepoints(ctx)
	}
	p, listed := j.whole.Savepoint(name)
	if err == nil && !listed {
		err = fmt.Errorf("the shards took savepoint %q at different points; try again under another name", name)
	}
	return p, err
}

func (j *Job) take(ctx context.Context, point Savepoint) error {
	err := j.borrow(ctx)
	switch running := errors.Is(err, ErrRunning); {
	case running && !j.seeded && j.count() > 0:
		return errors.New("the job's shards have not all started yet; try again once they have, or stop them")
	case running:
		return j.request(ctx, point.Name)
	case err != nil:
		return err
	}
	if err := j.checkLevel(); err != nil {
		return err
	}
	return swapEach(ctx, j.holders(), point, func(*part, *Manifest) {})
}

// request asks the first shard, which the others follow.
func (j *Job) request(ctx context.Context, name string) error {
	parts := j.holders()
	data, err := seal(requestCodec, name)
	if err == nil {
		err = parts[0].store.Put(ctx, parts[0].job, request, data)
	}
	for _, p := range parts {
		if err == nil {
			err = p.awaitSavepoint(ctx, name, 2*j.whole.Lease+2*time.Second)
		}
	}
	return err
}

func (p *part) awaitSavepoint(ctx context.Context, name string, patience time.Duration) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		if err := p.loadHead(ctx); err != nil {
			return err
		}
		if _, taken := p.manifest.Savepoint(name); taken {
			return nil
		}
		if err := retry.Pause(ctx, standbyPoll); err != nil {
			return err
		}
	}
	return errors.New("the running job has not taken the savepoint yet; look for it with `weir savepoint list`, or try again")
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
