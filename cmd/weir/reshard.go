package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/admin"
)

const reshardHelp = `Lay a stopped job out for another number of shards.

Each shard takes its share of the state when it next starts. Savepoints stay.
The number that the job already has starts it afresh on its shuffle topic,
which is the way out if that topic was lost.`

func (a *app) reshardCommand() *cobra.Command {
	var shards int64
	cmd := a.editCommand("reshard", reshardHelp, func(_ context.Context, e *admin.Edit, _ []string) error {
		return e.Reshard(int(shards))
	})
	cmd.Example = "  weir reshard --shards 8 --execute"
	cmd.Flags().Var(decimal{&shards}, "shards", "run as `N` shards, or with 0 as one process")
	return required(cmd, "shards")
}

func runsAs(shards int) string {
	if shards == 0 {
		return "one process"
	}
	return count(shards, "shard")
}

// shardTable returns nil for a job that is one process.
func (a *app) shardTable(shards []admin.ShardState) *table {
	if len(shards) == 0 {
		return nil
	}
	t := newTable("shard", "state", "owner", "batch", "keys", "bytes")
	for i, s := range shards {
		switch state := ownerState(&s.Manifest, a.now()); {
		case s.Current:
			t.add(i, state, orNil(s.Owner), s.Last.ID, keysOf(&s.Manifest), bytesOf(&s.Manifest))
		case state == running:
			t.add(i, "starting", orNil(s.Owner), nil, nil, nil)
		default:
			t.add(i, "not started", nil, nil, nil, nil)
		}
	}
	return t
}

func keysOf(m *checkpoint.Manifest) (total int) {
	for _, e := range m.Entries {
		total += e.Memo.Keys
	}
	return total
}
