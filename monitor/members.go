package monitor

import (
	"slices"

	"github.com/weirstream/weir/stream"
)

// A member is a [stream.Member] with names for JSON.
type member struct {
	Name   string `json:"name"`
	Self   bool   `json:"self"`
	Shards []int  `json:"shards"`
}

func membersOf(status stream.Status) (members []member) {
	for _, m := range status.Members {
		members = append(members, member{m.Name, m.Self, append([]int{}, m.Shards...)})
	}
	return members
}

func ownShards(status stream.Status) []int {
	for _, m := range status.Members {
		if m.Self {
			return m.Shards
		}
	}
	return nil
}

// elsewhere reports whether other members hold any part of a published result. Each shard has its
// own keys of a state, and shard 0 has the whole of a stream's batch.
func elsewhere(status stream.Status, state bool) bool {
	if state {
		return slices.ContainsFunc(status.Members, func(m stream.Member) bool { return !m.Self && len(m.Shards) > 0 })
	}
	return len(status.Members) > 0 && !slices.Contains(ownShards(status), 0)
}
