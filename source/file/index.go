package file

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// An index looks files up by what is known of a lost one, so that the search for each lost file
// takes no longer when many are lost.
type index struct {
	all                              []*entry // by path
	byID                             map[uint32][]*entry
	byOrigin, byUncompressed, byName map[string][]*entry
	byOpening                        map[opening][]*entry // nil until it is needed, since it reads the files
}

func newIndex(files []*entry) *index {
	slices.SortFunc(files, func(a, b *entry) int { return cmp.Compare(a.path, b.path) })
	x := &index{
		all: files, byID: map[uint32][]*entry{},
		byOrigin: map[string][]*entry{}, byUncompressed: map[string][]*entry{}, byName: map[string][]*entry{},
	}
	for _, e := range files {
		if id := e.id(); id != 0 {
			addTo(x.byID, id, e)
		}
		addTo(x.byOrigin, origin(e.path), e)
		addTo(x.byUncompressed, uncompressed(e.path), e)
		addTo(x.byName, filepath.Base(e.path), e)
	}
	return x
}

func addTo[K comparable, V any](lists map[K][]V, key K, value V) {
	lists[key] = append(lists[key], value)
}

func (x *index) withOpening(o opening) []*entry {
	if x.byOpening == nil {
		x.byOpening = map[opening][]*entry{}
		for _, e := range x.all {
			if e.peek(nil) == nil {
				addTo(x.byOpening, openingOf(e.head), e)
			}
		}
	}
	return x.byOpening[o]
}

// startingWith returns the files whose paths start with prefix.
func (x *index) startingWith(prefix string) []*entry {
	from, _ := slices.BinarySearchFunc(x.all, prefix, func(e *entry, prefix string) int { return cmp.Compare(e.path, prefix) })
	until := from
	for until < len(x.all) && strings.HasPrefix(x.all[until].path, prefix) {
		until++
	}
	return x.all[from:until]
}
