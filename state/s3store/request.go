package s3store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/weirstream/weir/internal/retry"
)

const (
	// patience is how long a request may go without progress. There is no limit on the whole, which
	// a large blob on a slow link would never meet.
	patience = 10 * time.Second
	// An upload gets patience once more for each of these in its size, since a proxy may take all of
	// it in before passing it on.
	bytesPerPatience  = 16 << 20
	credentialTimeout = 30 * time.Second
)

var errSilent = errors.New("the server has stopped answering")

// A bucket makes the requests for the objects under one prefix. Its methods take keys without that.
type bucket struct {
	client       *s3.Client
	name, prefix string
	accepted     atomic.Bool // whether any request has succeeded
}

func (b *bucket) url(key string) string { return "s3://" + b.name + "/" + b.prefix + key }

// A request is one call of the client.
type request struct {
	action string // the IAM action that it needs
	key    string
	upload int // how many bytes it sends
}

// do makes a request under a watchdog, and explains its error.
func (b *bucket) do(ctx context.Context, r request, send func(context.Context, watchdog) error) error {
	err := b.findCredentials(ctx)
	if err == nil {
		err = b.explain(r.action, watch(ctx, patience*time.Duration(1+r.upload/bytesPerPatience), send))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", b.url(r.key), err)
	}
	b.accepted.Store(true)
	return nil
}

// findCredentials has the client look for its first credentials apart from any request, so that a
// failed or slow search is not blamed on the server.
func (b *bucket) findCredentials(ctx context.Context) error {
	if b.accepted.Load() || b.client.Options().Credentials == nil {
		return nil
	}
	brief, cancel := context.WithTimeout(ctx, credentialTimeout)
	defer cancel()
	if _, err := b.client.Options().Credentials.Retrieve(brief); err != nil && ctx.Err() == nil {
		return retry.Permanent(fmt.Errorf("found no AWS credentials: %w; %s", withoutOutput(err), credentialAdvice))
	}
	return context.Cause(ctx)
}

// A watchdog cancels a request that has made no progress for a while.
type watchdog struct {
	timer *time.Timer
	limit time.Duration
}

func watch(ctx context.Context, limit time.Duration, send func(context.Context, watchdog) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(limit, func() { cancel(errSilent) })
	defer timer.Stop()
	err := send(ctx, watchdog{timer, limit})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// reader returns a reader of body, each of whose reads counts as progress.
func (w watchdog) reader(body io.Reader) io.Reader { return watchedReader{body, w} }

type watchedReader struct {
	body io.Reader
	watchdog
}

func (r watchedReader) Read(p []byte) (int, error) {
	r.timer.Reset(r.limit)
	return r.body.Read(p)
}
