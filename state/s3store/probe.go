package s3store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/retry"
)

// traits are what a probe finds out about a server that is fit for use.
type traits struct {
	// recreates is set if the server checks If-Match only for an object that exists. A remembered
	// ETag could then bring a deleted head back, so each swap reads the head first.
	recreates bool
}

const (
	// A job does not retry its Check, so one passing failure must not end it.
	probeAttempts = 3
	// wrongETag has the form of an ETag, and is that of no object.
	wrongETag = `"00000000000000000000000000000000"`
)

// Check refuses a server that ignores conditional writes. It lets a user who may not write pass,
// since reading is safe, and the first Swap then probes again.
func (s *store) Check(ctx context.Context) error {
	if _, err := s.verify(ctx); !errors.Is(err, errDenied) {
		return err
	}
	return nil
}

// verify probes the server, unless a probe has passed already.
func (s *store) verify(ctx context.Context) (*traits, error) {
	if server := s.server.Load(); server != nil {
		return server, nil
	}
	if s.probing.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer s.probing.Release(1)
	var backoff retry.Backoff
	for attempt := 1; s.server.Load() == nil; attempt++ {
		server, err := s.bucket.probe(ctx)
		if err == nil {
			s.server.Store(&server)
		} else if retry.IsPermanent(err) || attempt == probeAttempts || backoff.Wait(ctx) != nil {
			return nil, err
		}
	}
	return s.server.Load(), nil
}

// probe tries conditional writes on an object of its own, and then deletes that, even if ctx has
// ended. It also starts with a delete, so that it never writes what it may not remove.
func (b *bucket) probe(ctx context.Context) (traits, error) {
	key := "probe-" + rand.Text()
	if err := b.delete(ctx, key); err != nil {
		return traits{}, err
	}
	server, err := b.tryConditions(ctx, key)
	if removal := b.delete(context.WithoutCancel(ctx), key); err == nil {
		err = removal
	}
	return server, err
}

func (b *bucket) tryConditions(ctx context.Context, key string) (server traits, _ error) {
	etag, err := b.putIf(ctx, key, []byte("first"), wrongETag)
	server.recreates = err == nil
	if errors.Is(err, errCondition) {
		etag, err = b.mustAccept(ctx, key, "", "If-None-Match")
	}
	if err != nil {
		return server, err
	}
	if err := b.mustRefuse(ctx, key, "", "If-None-Match"); err != nil {
		return server, err
	}
	if err := b.mustRefuse(ctx, key, wrongETag, "If-Match"); err != nil {
		return server, err
	}
	_, err = b.mustAccept(ctx, key, etag, "If-Match")
	return server, err
}

// mustAccept makes a write whose condition holds, and returns the new ETag.
func (b *bucket) mustAccept(ctx context.Context, key, etag, header string) (string, error) {
	etag, err := b.putIf(ctx, key, []byte("accepted"), etag)
	if errors.Is(err, errCondition) {
		return "", b.unfit("refuses a write whose " + header + " holds, so no job could commit")
	}
	return etag, err
}

// mustRefuse makes a write whose condition does not hold.
func (b *bucket) mustRefuse(ctx context.Context, key, etag, header string) error {
	switch _, err := b.putIf(ctx, key, []byte("refused"), etag); {
	case err == nil:
		return b.unfit("ignores " + header + " on a write, so two runs of a job could both commit")
	case !errors.Is(err, errCondition):
		return err
	}
	return nil
}

func (b *bucket) unfit(fault string) error {
	return retry.Permanent(fmt.Errorf("%s: the server %s; %s", b.url(""), fault, upgradeAdvice))
}
