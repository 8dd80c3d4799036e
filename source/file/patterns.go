package file

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A selection says which files a source reads.
type selection struct{ patterns, excludes []string }

func (s selection) check() error {
	if len(s.patterns) == 0 {
		return errors.New("nothing to read; give a path, a glob or a folder")
	}
	for _, pattern := range s.excludes {
		if _, err := filepath.Match(pattern, ""); err != nil {
			return fmt.Errorf("WithExclude was given %q, which is not a valid glob: %w", pattern, err)
		}
	}
	return nil
}

// scope returns a checksum of the selection, which is never zero. It tells a file that was renamed
// out of the patterns, and must still be finished, from one that changed patterns no longer match.
func (s selection) scope() uint16 {
	return uint16(crc32.ChecksumIEEE(fmt.Appendf(nil, "%q %q", s.patterns, s.excludes))%0xffff) + 1
}

// leavesOut reports whether path is excluded. A pattern with no folder in it is matched against the
// file's name alone.
func (s selection) leavesOut(path string) bool {
	return slices.ContainsFunc(s.excludes, func(pattern string) bool {
		name := filepath.Base(path)
		if filepath.Base(pattern) != pattern {
			pattern, _ = filepath.Abs(pattern)
			name, _ = filepath.Abs(path)
		}
		matches, _ := filepath.Match(pattern, name)
		return matches || pattern == name
	})
}

// glob is filepath.Glob, except that a path that exists stands for itself.
func glob(pattern string) ([]string, error) {
	if exists(pattern) {
		return []string{pattern}, nil
	}
	names, err := filepath.Glob(pattern)
	if err != nil {
		return nil, fmt.Errorf("%q is neither a path that exists nor a valid glob: %w", pattern, err)
	}
	if !hidden(pattern) {
		names = slices.DeleteFunc(names, hidden)
	}
	return names, nil
}

// checkUnmatched makes sure that a pattern which matches no file is not a mistake.
// If files are still to come, a glob needs only its folder.
func checkUnmatched(pattern string, moreToCome bool) error {
	needed := pattern
	for moreToCome && !exists(needed) && strings.ContainsAny(needed, "*?[") {
		needed = filepath.Dir(needed)
	}
	stat := os.Stat
	if moreToCome {
		stat = os.Lstat // A link may point to a file that does not exist yet.
	}
	if _, err := stat(needed); err != nil {
		return fmt.Errorf("no file matches %q; check the path: %w", pattern, errors.Unwrap(err))
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
