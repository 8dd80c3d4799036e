package cluster

import (
	"cmp"
	"maps"
	"slices"
)

// A claim is what a member was given in a generation of the group.
type claim struct {
	Generation int32
	Shards     []int
}

// assign deals shards out evenly, by member id, and moves as few as that allows.
// Of two claims to a shard the later holds.
func assign(claims map[string]claim, shards int) map[string][]int {
	members, given := slices.Sorted(maps.Keys(claims)), map[string][]int{}
	slices.SortStableFunc(members, func(a, b string) int { return cmp.Compare(claims[b].Generation, claims[a].Generation) })
	var free []int
	for shard := range shards {
		if i := slices.IndexFunc(members, func(id string) bool { return slices.Contains(claims[id].Shards, shard) }); i >= 0 {
			given[members[i]] = append(given[members[i]], shard)
		} else {
			free = append(free, shard)
		}
	}

	slices.SortStableFunc(members, func(a, b string) int { return len(given[b]) - len(given[a]) })
	share := func(rank int) int { return (shards + len(members) - 1 - rank) / len(members) }
	for rank, id := range members {
		kept := min(len(given[id]), share(rank))
		given[id], free = given[id][:kept], append(free, given[id][kept:]...)
	}
	for rank, id := range members {
		lacking := share(rank) - len(given[id])
		given[id], free = append(given[id], free[:lacking]...), free[lacking:]
	}
	return given
}
