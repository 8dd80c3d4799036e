package redisstore

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/weirstream/weir/internal/connector/redischeck"
	"github.com/weirstream/weir/internal/retry"
)

// CheckPersistence refuses a server with appendonly off, unless the client accepts that.
func (s store) CheckPersistence(ctx context.Context) error {
	if acceptsLoss(ctx, s.client) {
		return nil
	}
	err := redischeck.Persistence(ctx, s.client)
	if retry.IsPermanent(err) {
		err = fmt.Errorf("%w; or accept the risk with accept_loss=true in the URL, or redisstore.AcceptLoss(client) in Go", err)
	}
	return named(err)
}

// AcceptLoss lets every store on a client keep records that cannot be read again,
// such as a socket's, on a server with appendonly off. A crash of that server then
// loses them, and the state that was made from them. It returns the same client.
func AcceptLoss(client redis.UniversalClient) redis.UniversalClient {
	client.AddHook(lossAccepted{})
	return client
}

// lossAccepted is the hook that records [AcceptLoss] on a client. A client has no other place for a
// setting of ours, and wrapping the client would hide its type.
type lossAccepted struct{}

func acceptsLoss(ctx context.Context, client redis.UniversalClient) (accepts bool) {
	client.Ping(context.WithValue(ctx, lossAccepted{}, &accepts)) // Only the hook's answer matters.
	return accepts
}

func (lossAccepted) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if accepts, asked := ctx.Value(lossAccepted{}).(*bool); asked {
			*accepts = true
			return nil
		}
		return next(ctx, cmd)
	}
}

func (lossAccepted) DialHook(next redis.DialHook) redis.DialHook { return next }

func (lossAccepted) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}
