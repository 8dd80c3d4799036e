package file

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/lines"
	"github.com/weirstream/weir/stream"
)

// finishRotated reads the rest of each lost file that has gone to a name which no
// pattern matches, as app.log goes to app.log.1.
func (r *run) finishRotated(lost map[string]stream.Position, moves []move, matched []match) error {
	for path, at := range lost {
		if at.Offset == 0 || slices.ContainsFunc(moves, func(m move) bool { return m.from == path }) {
			continue
		}
		rotated, found := findRotated(path, at, matched)
		if !found {
			continue
		}
		err := withFile(rotated.path, func(f *os.File) error {
			return r.emitSection(f, path, at, rotated.info.Size(), func(lines.Block) bool { return true })
		})
		if err != nil && !errors.Is(err, errChanged) {
			return err
		}
	}
	return nil
}

// findRotated looks only at names like the old one, since other files may well
// start as it did.
func findRotated(path string, at stream.Position, matched []match) (match, bool) {
	neighbours, _ := list([]string{filepath.Dir(path)}) // or else it is gone with its folder
	stem := strings.TrimSuffix(path, filepath.Ext(path))
	for _, file := range neighbours {
		if strings.HasPrefix(file.path, stem) && !slices.ContainsFunc(matched, func(m match) bool { return m.path == file.path }) {
			if ok, _ := holds(file.path, at); ok {
				return file, true
			}
		}
	}
	return match{}, false
}
