package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/lsm/segment"
)

// A segmentSet has segments by name.
type segmentSet map[string]segment.Ref

func (s segmentSet) without(other segmentSet) segmentSet {
	rest := segmentSet{}
	for name, ref := range s {
		if _, found := other[name]; !found {
			rest[name] = ref
		}
	}
	return rest
}

// blobs returns the sorted names of the segments' blobs.
func (s segmentSet) blobs() []string {
	names := segment.Blobs(slices.Collect(maps.Values(s)))
	slices.Sort(names)
	return names
}

// beginRun picks the run's id. With the epoch, it makes the names of the run's segments unique.
func (c *Checkpoint) beginRun(epoch int64) {
	c.run = RandomID()
	c.segments.SetPrefix(fmt.Sprintf("%d-%s", epoch, c.run))
}

// explainLoss is given the error for a missing blob, which a later owner may have freed.
func (c *Checkpoint) explainLoss(ctx context.Context, loss error) error {
	if c.owner {
		return cmp.Or(c.Confirm(ctx), loss)
	}
	return loss
}

// held returns the segments of the manifest and of its savepoints.
func (c *Checkpoint) held() segmentSet {
	all := c.manifest.Segments()
	for _, p := range c.manifest.Savepoints {
		maps.Copy(all, c.kept[p.Manifest.Name])
	}
	return all
}

// takeUnused returns the checkpoint's own segments that the trees have finished with, and that
// neither the next manifest nor a savepoint has.
func (c *Checkpoint) takeUnused(next segmentSet) segmentSet {
	unused := segmentSet{}
	for _, ref := range c.segments.TakeUnused(func(ref segment.Ref) bool { return next[ref.Name] == ref }) {
		if !strings.Contains(ref.Name, "/") {
			unused[ref.Name] = ref
		}
	}
	for _, kept := range c.kept {
		maps.DeleteFunc(unused, func(name string, ref segment.Ref) bool { return kept[name] == ref })
	}
	return unused
}

// orphans returns the listed blobs that neither the manifest nor a savepoint refers to.
func (c *Checkpoint) orphans(listed []string) []string {
	return difference(listed, append(c.held().blobs(), started))
}

// difference returns the names that are in a but not in b.
func difference(a, b []string) []string {
	inB := make(map[string]bool, len(b))
	for _, name := range b {
		inB[name] = true
	}
	return slices.DeleteFunc(slices.Clone(a), func(name string) bool { return inB[name] })
}
