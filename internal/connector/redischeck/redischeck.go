// Package redischeck says what is wrong with a Redis server, for the store and
// the sinks alike.
package redischeck

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/weirstream/weir/internal/retry"
)

// Servers refuses servers that cannot be reached, or that may evict keys which
// have no expiry.
func Servers(ctx context.Context, client redis.UniversalClient) error {
	if err := client.Ping(ctx).Err(); err != nil {
		return fmt.Errorf("cannot reach Redis; check its address and password: %w", Explain(err))
	}
	if _, ring := client.(*redis.Ring); ring {
		return retry.Permanent(errors.New("a redis.Ring forgets the keys of a shard that is down; use one server, Sentinel or Cluster"))
	}
	return EachMaster(ctx, client, checkPolicy)
}

// EachMaster calls check for the client's server or, in a cluster, for every master at once, since
// a slot can move to any of them. The name describes the server in errors.
func EachMaster(ctx context.Context, client redis.UniversalClient, check func(ctx context.Context, server redis.Cmdable, name string) error) error {
	cluster, ok := client.(*redis.ClusterClient)
	if !ok {
		return check(ctx, client, "the server")
	}
	return cluster.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error {
		return check(ctx, node, "the cluster's node "+node.Options().Addr)
	})
}

// isOutage reports whether a command got no reply at all, as opposed to an error reply.
func isOutage(err error) bool {
	_, refused := errors.AsType[redis.Error](err)
	return err != nil && !refused
}

func checkPolicy(ctx context.Context, server redis.Cmdable, name string) error {
	info, err := server.Info(ctx, "memory").Result()
	if isOutage(err) { // An error reply is ignored, since a user may be denied INFO.
		return fmt.Errorf("cannot reach %s: %w", name, err)
	}
	_, policy, evicts := strings.Cut(info, "maxmemory_policy:allkeys-")
	if !evicts {
		return nil
	}
	policy, _, _ = strings.Cut(policy, "\r")
	return retry.Permanent(fmt.Errorf("%s has the maxmemory-policy allkeys-%s, which would evict the job's keys; set it to noeviction or a volatile- policy", name, policy))
}

// An advice says how to fix the error replies that start with a prefix.
type advice struct {
	prefix, fix string
	permanent   bool
}

var advices = []advice{
	{"WRONGPASS", "correct the user name and password", true},
	{"NOAUTH", "give a password", true},
	{"NOPERM", "grant it with ACL SETUSER", true},
	{"The user executing the script", "grant it with ACL SETUSER", true},
	{"WRONGTYPE", "something else uses the job's keys, so delete its data or choose other names", true},
	{"CROSSSLOT", "put a {hash tag} in the prefix", true},
	{"Protocol error", "the command may be too large for the server, so make batches smaller", true},
	{"MOVED", "the server is part of a cluster, which needs a cluster client or a redis+cluster:// URL", false},
	{"OOM", "free some memory or raise maxmemory", false},
}

// Explain adds advice to a client's error, and makes it permanent if a retry cannot help.
// Explain(nil) is nil.
func Explain(err error) error {
	if redis.HasErrorPrefix(err, "unknown command") { // The reply quotes the arguments, even those of AUTH.
		reply, _, _ := strings.Cut(err.Error(), ", with args")
		return retry.Permanent(fmt.Errorf("%s; enable the command, or if the server is a sentinel, use a redis+sentinel:// URL", reply))
	}
	for _, a := range advices {
		if !redis.HasErrorPrefix(err, a.prefix) {
			continue
		}
		if a.permanent {
			err = retry.Permanent(err)
		}
		return fmt.Errorf("%w (%s)", err, a.fix)
	}
	return err
}

// Persistence refuses servers that keep no append-only file, and so lose their
// latest writes, or all of them, in a crash. It reads INFO, since managed services
// deny CONFIG. Replicas are no substitute: a master that restarts empty empties them.
func Persistence(ctx context.Context, client redis.UniversalClient) error {
	return EachMaster(ctx, client, checkAppendOnly)
}

// checkAppendOnly accepts a server whose INFO has no persistence section, as is true of fakes.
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
