package redissink

import (
	"context"
	_ "embed" // for the script
	"fmt"
	"maps"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/weirstream/weir/internal/connector/redischeck"
	"github.com/weirstream/weir/stream"
)

// A plan holds the change that a batch makes to each key.
type plan map[string]change

// A change is one of the commands that the script knows, and its arguments.
type change struct {
	command string
	args    []any
}

func (p plan) add(command, key string, args ...any) {
	p[key] = change{command, append(p[key].args, args...)}
}

//go:embed commit.lua
var commitSource string

var commitScript = redis.NewScript(commitSource)

// refusals has an error format for each problem that the script reports. The script returns the
// arguments.
var refusals = map[string]string{
	"type":     "key %q holds a %s, not a %s; delete it, or choose another prefix",
	"integer":  "field %q of %q is not a 64-bit integer; correct or delete it",
	"overflow": "field %q of %q is %s, and adding %s would overflow 64 bits; reset it",
	"denied":   "the user may not run %s on %q; grant it with ACL SETUSER",
}

// commit applies the plan and swaps the ledger, or does neither. When the client
// repeats a script whose reply was lost, the second run meets the first one's
// ledger, and so reports a conflict instead of writing twice.
func (p plan) commit(ctx context.Context, client redis.Scripter, ledger string, swap stream.LedgerSwap) error {
	keys := slices.Sorted(maps.Keys(p))
	args := []any{swap.Old, swap.New}
	for _, key := range keys {
		args = append(append(args, p[key].command, len(p[key].args)), p[key].args...)
	}
	reply, err := commitScript.Run(ctx, client, slices.Insert(keys, 0, ledger), args...).Slice()
	switch {
	case err != nil:
		return redischeck.Explain(err)
	case reply[0] == "written":
		return nil
	case reply[0] == "conflict":
		return stream.ErrLedgerConflict
	}
	return stream.Permanent(fmt.Errorf(refusals[fmt.Sprint(reply[0])], reply[1:]...))
}
