package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// A listing is the files that concern a source at one moment: those that its patterns
// match, those that it has positions in, and the earlier generations of both.
type listing struct {
	selection
	unit    int
	earlier map[string]*entry // the files of the previous listing, by path

	files  []*entry // the matched ones first, in the order of the patterns and then by name
	byPath map[string]*entry
	// unmatched are the patterns that match no file.
	unmatched []string
	// live has the paths that writers write to. targets has those that a symbolic link points to,
	// keyed by the result of shape.
	live    map[string]bool
	targets map[string]string

	realDirs map[string]string
	folders  map[string]folder
}

func (r *run) list() (*listing, error) {
	l := &listing{
		selection: r.selection, unit: r.format.Unit(), earlier: r.listed, byPath: make(map[string]*entry, len(r.listed)),
		live: map[string]bool{}, targets: map[string]string{}, realDirs: map[string]string{}, folders: map[string]folder{},
	}
	for _, pattern := range r.patterns {
		if err := l.addPattern(pattern); err != nil {
			return nil, err
		}
	}
	for _, c := range r.cursors {
		if c.Scope != r.scope && !c.isBare() {
			continue
		}
		l.live[c.path] = true
		if c.Flags.has(rotated) {
			l.live[origin(c.path)] = true
		}
	}
	l.addGenerations()
	for _, c := range r.cursors {
		if l.byPath[c.path] == nil {
			l.add(l.stat(c.path))
		}
	}
	r.listed = l.byPath
	return l, nil
}

func (l *listing) addPattern(pattern string) error {
	names, err := glob(pattern)
	matches := 0
	for i := 0; err == nil && i < len(names); i++ {
		var n int
		n, err = l.addName(names[i], true)
		matches += n
	}
	if matches == 0 {
		l.unmatched = append(l.unmatched, pattern)
	}
	return err
}

// addName adds the file of a name, or those of a folder, and returns how many there are.
func (l *listing) addName(name string, mayBeFolder bool) (int, error) {
	path, info, isLink, err := l.resolve(name)
	switch {
	case isGone(err) || l.leavesOut(name):
		return 0, nil
	case err != nil:
		return 0, err
	case info.IsDir() && mayBeFolder:
		return l.addFolder(name, path)
	case !info.Mode().IsRegular() || l.leavesOut(path):
		return 0, nil
	}
	if l.byPath[path] == nil {
		e := l.entry(path, info)
		e.matched = true
		l.live[path] = true
		l.add(e)
	}
	if isLink && shape(filepath.Base(name)) != shape(filepath.Base(path)) { // Otherwise each file has a link of its own.
		l.targets[shape(path)] = path
	}
	return 1, nil
}

func (l *listing) addFolder(dir, path string) (matches int, _ error) {
	names, err := l.readDir(path)
	if err != nil && !isGone(err) {
		return 0, err
	}
	for _, name := range names {
		if hidden(name) {
			continue
		}
		n, err := l.addName(filepath.Join(dir, name), false)
		if err != nil {
			return 0, err
		}
		matches += n
	}
	return matches, nil
}

// resolve follows the symbolic links in a name. It caches the result for each folder.
func (l *listing) resolve(name string) (path string, info os.FileInfo, isLink bool, err error) {
	dir, base := filepath.Split(name)
	if l.realDirs[dir] == "" {
		if l.realDirs[dir], err = realPath(dir + "."); err != nil {
			return "", nil, false, err
		}
	}
	path = filepath.Join(l.realDirs[dir], base)
	if info, err = os.Lstat(path); err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return path, info, false, err
	}
	if path, err = realPath(path); err == nil {
		info, err = os.Stat(path)
	}
	return path, info, true, err
}

func realPath(name string) (string, error) {
	path, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func isGone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// A folder is the cached result of listing a folder.
type folder struct {
	names []string
	err   error
}

func (l *listing) readDir(dir string) ([]string, error) {
	f, known := l.folders[dir]
	if !known {
		var entries []os.DirEntry
		entries, f.err = os.ReadDir(dir)
		for _, entry := range entries {
			f.names = append(f.names, entry.Name())
		}
		l.folders[dir] = f
	}
	return f.names, f.err
}

// addGenerations adds the unmatched files that are named as if rotated from a live one.
func (l *listing) addGenerations() {
	dirs := map[string]bool{}
	for path := range l.live {
		dirs[filepath.Dir(path)] = true
	}
	for dir := range dirs {
		for _, path := range l.unlisted(dir) {
			if live := l.liveOf(path); live != "" {
				if e := l.stat(path); e != nil {
					e.live = live
					l.add(e)
				}
			}
		}
	}
}

// liveOf returns the live path of which path names a generation, or "".
func (l *listing) liveOf(path string) string {
	if len(l.targets) > 0 && l.targets[shape(path)] != "" {
		return l.targets[shape(path)]
	}
	for _, live := range []string{origin(path), uncompressed(path)} {
		if live != path && l.live[live] {
			return live
		}
	}
	return ""
}

// isRotated reports whether a file is named as an earlier generation of a live one.
func (l *listing) isRotated(e *entry) bool {
	live := l.liveOf(e.path)
	return live != "" && live != e.path
}

// hasGenerationsOf reports whether two listings show the same earlier generations.
func (l *listing) hasGenerationsOf(other *listing) bool {
	differs := func(a, b *listing) bool {
		return slices.ContainsFunc(a.files, func(e *entry) bool { return b.byPath[e.path] != e && a.isRotated(e) })
	}
	return !differs(l, other) && !differs(other, l)
}

// unlisted returns the other paths in a folder. One that cannot be listed has none.
func (l *listing) unlisted(dir string) (paths []string) {
	names, _ := l.readDir(dir)
	for _, name := range names {
		if path := filepath.Join(dir, name); l.byPath[path] == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// stat returns the entry of a regular file that no pattern matches, or nil.
func (l *listing) stat(path string) *entry {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	e := l.entry(path, info)
	e.excluded = l.leavesOut(path)
	return e
}

func (l *listing) entry(path string, info os.FileInfo) *entry {
	e := l.earlier[path]
	if e == nil || !e.sameAs(info) {
		return &entry{path: path, info: info, unit: l.unit}
	}
	e.matched, e.live, e.excluded = false, "", false
	return e
}

func (l *listing) add(e *entry) {
	if e != nil {
		l.files = append(l.files, e)
		l.byPath[e.path] = e
	}
}
