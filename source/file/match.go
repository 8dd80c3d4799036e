package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A match is a regular file as it looked when it was listed.
type match struct {
	path string // absolute and free of symbolic links, so that a file has one name
	info os.FileInfo
}

// list returns the files that patterns match now, each once, in the order of
// the patterns and then by name.
func list(patterns []string) (files []match, _ error) {
	var names []string
	for _, pattern := range patterns {
		more, err := expand(pattern)
		if err != nil {
			return nil, err
		}
		names = append(names, more...)
	}
	listed := map[string]bool{}
	for _, name := range names {
		file, err := resolve(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err == nil && file.info.Mode().IsRegular() && !listed[file.path] {
			listed[file.path] = true
			files = append(files, file)
		}
	}
	return files, nil
}

func resolve(name string) (match, error) {
	path, err := filepath.Abs(name)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return match{}, err
	}
	info, err := os.Stat(path)
	return match{path, info}, err
}

// expand returns the names that pattern matches, with folders replaced by their
// contents.
func expand(pattern string) (names []string, _ error) {
	matches, err := glob(pattern)
	if err != nil {
		return nil, err
	}
	for _, name := range matches {
		if info, err := os.Stat(name); err != nil || !info.IsDir() {
			names = append(names, name)
			continue
		}
		entries, err := os.ReadDir(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			if !hidden(entry.Name()) {
				names = append(names, filepath.Join(name, entry.Name()))
			}
		}
	}
	return names, nil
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

// hidden picks out the names that writers give to unfinished and side files.
func hidden(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_")
}

// check makes sure that no pattern is a mistake. If files are still to come,
// a glob needs only its folder.
func (r *run) check(moreToCome bool) error {
	if len(r.patterns) == 0 {
		return errors.New("nothing to read; give a path, a glob or a folder")
	}
	for _, pattern := range r.patterns {
		files, err := list([]string{pattern})
		if err != nil {
			return err
		}
		if len(files) > 0 || isPipe(pattern) {
			continue
		}
		needed := pattern
		for moreToCome && !exists(needed) && strings.ContainsAny(needed, "*?[") {
			needed = filepath.Dir(needed)
		}
		if _, err := os.Stat(needed); err != nil {
			return fmt.Errorf("no file matches %q; check the path: %w", pattern, errors.Unwrap(err))
		}
		r.feed.Logger().Warn("found no files", "pattern", pattern)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
