package redischeck

import (
	"context"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/weirstream/weir/internal/retry"
)

// Persistence refuses servers that keep no append-only file, and so lose their
// latest writes, or all of them, in a crash. It reads INFO, since managed services
// deny CONFIG. Replicas are no substitute: a master that restarts empty empties them.
func Persistence(ctx context.Context, client redis.UniversalClient) error {
	return EachMaster(ctx, client, checkAppendOnly)
}

// checkAppendOnly passes a server that has no such section of INFO, as fakes do.
func checkAppendOnly(ctx context.Context, server redis.Cmdable, name string) error {
	info, err := server.Info(ctx, "persistence").Result()
	switch {
	case isOutage(err):
		return fmt.Errorf("cannot reach %s: %w", name, err)
	case redis.HasErrorPrefix(err, "NOPERM"), redis.HasErrorPrefix(err, "unknown command"):
		return retry.Permanent(fmt.Errorf("%s will not say whether it has appendonly on; allow INFO, as with `ACL SETUSER NAME +info`", name))
	case strings.Contains(info, "aof_enabled:0"):
		return retry.Permanent(fmt.Errorf("%s has appendonly off, so a crash loses everything since its last snapshot; "+
			"run `CONFIG SET appendonly yes` on it, and keep that for its next start with `CONFIG REWRITE` or the flag --appendonly yes "+
			"(if it has an append-only file from an earlier run, restart it with that flag instead, since CONFIG SET overwrites the file)", name))
	}
	return nil
}
