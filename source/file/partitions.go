package file

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weirstream/weir/stream"
)

// A cursor's partition is its path. If another cursor has that, it is the path, this
// separator and a number. No clean path has the separator in it.
const separator = "//"

// partitions are the cursors by their names in the checkpoint.
type partitions struct {
	byName map[string]*cursor
	// changed has the names that the job has yet to be told about.
	changed map[string]bool
}

// load makes a cursor for each stored position, except those of another kind of source.
func (r *run) load() {
	r.partitions = partitions{map[string]*cursor{}, map[string]bool{}}
	positions := r.feed.Positions()
	for _, name := range slices.Sorted(maps.Keys(positions)) {
		if filepath.IsAbs(name) {
			c := newCursor(name, positions[name])
			r.cursors = append(r.cursors, c)
			r.partitions.byName[name] = c
			r.hasLooked = r.hasLooked || c.Scope == r.scope
		}
	}
}

func newCursor(partition string, stored stream.Position) *cursor {
	path, _, _ := strings.Cut(partition, separator)
	at := parsePosition(stored)
	return &cursor{position: at, saved: at, path: path, partition: partition}
}

// rename gives a cursor a partition name. If another cursor has that name, it gets a spare one.
func (p partitions) rename(c *cursor, name string) {
	if c.partition == name {
		return
	}
	p.forget(c)
	holder := p.byName[name]
	p.byName[name] = c
	p.changed[name] = true
	c.partition = name
	if holder != nil {
		holder.partition = ""
		p.rename(holder, p.spare(holder.path))
	}
}

func (p partitions) spare(path string) string {
	name := path
	for n := 1; p.byName[name] != nil; n++ {
		name = fmt.Sprint(path, separator, n)
	}
	return name
}

func (p partitions) forget(c *cursor) {
	if c.partition != "" {
		delete(p.byName, c.partition)
		p.changed[c.partition] = true
		c.partition = ""
	}
}

// saveAll gives the job every cursor that has changed, in one step.
func (r *run) saveAll() error {
	isFirst := len(r.partitions.byName) == 0 && len(r.partitions.changed) == 0 && !r.hasSaved
	for _, c := range r.cursors {
		if c.partition == "" {
			r.partitions.rename(c, r.partitions.spare(c.path))
		} else if c.position != c.saved {
			r.partitions.changed[c.partition] = true
		}
	}
	r.hasSaved = true
	// The first positions say which generations were there before the job. They are stored at once,
	// so that a crash cannot change that.
	if isFirst && len(r.cursors) > 0 {
		positions, _ := r.partitions.takeChanges()
		return r.feed.Start(positions)
	}
	return r.saveChanges()
}

func (r *run) saveChanges() error {
	positions, forgotten := r.partitions.takeChanges()
	return r.feed.Move(positions, forgotten...)
}

func (p partitions) takeChanges() (positions map[string]stream.Position, forgotten []string) {
	positions = map[string]stream.Position{}
	for name := range p.changed {
		if c := p.byName[name]; c != nil {
			positions[name] = c.stored()
			c.saved = c.position
		} else {
			forgotten = append(forgotten, name)
		}
	}
	clear(p.changed)
	slices.Sort(forgotten)
	return positions, forgotten
}

// inflation is a guess at how much larger a compressed file's text is.
const inflation = 10

// reportEnds tells the job where each file ends. A file that has been read ends at its position,
// even if a line is unfinished there. A file that is no longer live is reported as gone, so that
// event time does not wait for it.
func (r *run) reportEnds() {
	ends := make(map[string]int64, len(r.cursors))
	for _, c := range r.cursors {
		ends[c.partition] = r.endOf(c)
	}
	r.feed.Ends(ends)
}

func (r *run) endOf(c *cursor) int64 {
	switch {
	case !r.wants(c), !c.isBehind() && (c.isMissing() || !c.file.matched || c.Flags.has(rotated)):
		return stream.Gone
	case !c.isBehind() && !r.follows:
		return stream.Finished
	case !c.isBehind():
		return c.offset
	case c.file.compressed:
		return max(c.offset+1, inflation*c.file.info.Size())
	}
	return c.file.info.Size()
}
