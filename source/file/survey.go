package file

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/weirstream/weir/stream"
)

// survey lists the files to read, and brings the positions in line with what
// has been renamed, replaced or removed.
func (r *run) survey() ([]match, error) {
	files, err := list(r.patterns)
	if err != nil {
		return nil, err
	}
	lost, err := r.lostPositions(files)
	if err != nil || len(lost) == 0 {
		return files, err
	}
	moves, err := r.findRenamed(lost)
	if err == nil {
		err = r.finishRotated(lost, moves, files)
	}
	if err != nil {
		return nil, err
	}
	return files, r.settle(lost, moves)
}

// untouched reports whether file looks as it did when it was last read to its end.
func (r *run) untouched(file match) bool {
	was, ok := r.finished[file.path]
	return ok && os.SameFile(was, file.info) && was.Size() == file.info.Size() && was.ModTime().Equal(file.info.ModTime())
}

// lostPositions returns the positions whose paths no longer hold their files.
func (r *run) lostPositions(files []match) (map[string]stream.Position, error) {
	lost, finished := maps.Clone(r.positions), map[string]os.FileInfo{}
	for _, file := range files {
		if r.untouched(file) {
			finished[file.path] = file.info
			delete(lost, file.path)
		}
	}
	r.finished = finished
	maps.DeleteFunc(lost, func(path string, _ stream.Position) bool { return !filepath.IsAbs(path) }) // another kind of source's
	for path, at := range lost {
		if ok, err := holds(path, at); err != nil {
			return nil, err
		} else if ok {
			delete(lost, path)
		}
	}
	return lost, nil
}

// A move is a file's change of name.
type move struct{ from, to string }

// findRenamed pairs lost positions with the files that hold them now. It lists
// afresh, since a rename may have come after the survey's own listing.
func (r *run) findRenamed(lost map[string]stream.Position) (moves []move, _ error) {
	files, err := list(r.patterns)
	if err != nil {
		return nil, err
	}
	// The furthest position goes first: of files that start alike, it is the surest.
	unclaimed := slices.SortedFunc(maps.Keys(lost), func(a, b string) int {
		return cmp.Or(cmp.Compare(lost[b].Offset, lost[a].Offset), cmp.Compare(a, b))
	})
	for _, file := range files {
		_, known := r.positions[file.path]
		if _, isLost := lost[file.path]; known && !isLost {
			continue
		}
		for i, path := range unclaimed {
			if ok, err := holds(file.path, lost[path]); err != nil {
				return nil, err
			} else if ok {
				moves, unclaimed = append(moves, move{path, file.path}), slices.Delete(unclaimed, i, i+1)
				break
			}
		}
	}
	return moves, nil
}

// settle hands lost positions to their files' new names and forgets the rest.
func (r *run) settle(lost map[string]stream.Position, moves []move) error {
	log, stale := r.feed.Logger(), maps.Clone(lost)
	for _, m := range safeOrder(moves) {
		log.Info("file was renamed", "from", m.from, "to", m.to)
		at := lost[m.from]
		if err := r.feed.EmitBlock(stream.Block[string]{Range: stream.Range{Partition: m.to, From: at, Until: at}}); err != nil {
			return err
		}
		r.positions[m.to] = at
		delete(stale, m.to)
	}
	for _, path := range slices.Sorted(maps.Keys(stale)) {
		if exists(path) {
			log.Warn("file was replaced or truncated; what it holds now is new input", "path", path)
		}
		if err := r.feed.Forget(path); err != nil {
			return err
		}
		delete(r.positions, path)
	}
	return nil
}

// safeOrder puts b→c before a→b. A batch may end between any two moves, and
// must not have overwritten a position that is yet to be handed on.
func safeOrder(moves []move) (ordered []move) {
	to := map[string]string{}
	for _, m := range moves {
		to[m.from] = m.to
	}
	var visit func(from string)
	visit = func(from string) {
		if next, ok := to[from]; ok {
			delete(to, from)
			visit(next)
			ordered = append(ordered, move{from, next})
		}
	}
	for _, m := range moves {
		visit(m.from)
	}
	return ordered
}
