package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/weirstream/weir/internal/retry"
)

// request is the name of a blob. Only a running job's owner may swap its head, so anyone else who
// wants a savepoint writes the savepoint's name to this blob.
const request = "savepoint-request"

const maxManual = 100

var (
	requestCodec  = mustCodec[string]()
	savepointName = regexp.MustCompile(`^\pL[\pL\pN._-]{0,99}$`) // A time never starts with a letter.
)

// CheckNewSavepoint returns an error if a manual savepoint with a name cannot be added.
func (m *Manifest) CheckNewSavepoint(name string) error {
	switch {
	case !savepointName.MatchString(name):
		return fmt.Errorf("%q cannot name a savepoint; start with a letter, and use up to 100 letters, digits, dots, hyphens and underscores", name)
	case m.hasSavepoint(name):
		return fmt.Errorf("there is already a savepoint %q; choose another name, or remove it with `weir savepoint delete`", name)
	case len(m.SavepointsFor(Manual)) >= maxManual:
		return fmt.Errorf("the job has %d named savepoints, which is the limit; remove some with `weir savepoint delete`", maxManual)
	}
	return nil
}

// RequestSavepoint asks the running owner of the checkpoint to take a savepoint.
func (e *Editor) RequestSavepoint(ctx context.Context, name string) error {
	data, err := encodeEnvelope(requestCodec, name)
	if err != nil {
		return err
	}
	return e.store.Put(ctx, e.job, request, data)
}

// AwaitSavepoint reads the manifest again until it has a savepoint, or the timeout passes.
func (e *Editor) AwaitSavepoint(ctx context.Context, name string, timeout time.Duration) error {
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); {
		if err := e.loadHead(ctx); err != nil {
			return err
		}
		if e.manifest.hasSavepoint(name) {
			return nil
		}
		if err := retry.Pause(ctx, briefPoll); err != nil {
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
		// Errors are ignored: the blob may be absent or half written, and commits report an outage.
		data, _ := c.store.Get(ctx, c.job, request)
		if name, err := decodeEnvelope(requestCodec, data, func(*string) error { return nil }); err == nil {
			return name, nil
		}
	}
}

// Grant takes the savepoint that was requested, if its name is allowed, and deletes the request.
func (c *Checkpoint) Grant(ctx context.Context, name string, now time.Time) error {
	var point Savepoint
	if current := c.Manifest(); current.CheckNewSavepoint(name) == nil {
		point = Savepoint{Name: name, Reason: Manual, Taken: now.UnixNano()}
	}
	if err := c.publishEdit(ctx, point, noEdit, request); err != nil {
		return fmt.Errorf("taking savepoint %q: %w", name, err)
	}
	return nil
}
