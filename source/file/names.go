package file

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A name only suggests where to look for a file's earlier generations. Each file's identity and
// text decide which generation it is.

// These match the suffixes that logrotate, the kubelet, Log4j and lumberjack add to a name. A date
// that does not start with its year does not sort by age, so it is treated as a counter.
const (
	counter = `\.(?:\d+|old)|-\d\d-\d\d-\d{4}`
	date    = `[._-]\d{4}[.-]?\d\d[\d._:TZ+-]*`
)

var (
	rotatedName = regexp.MustCompile(`^(.+?)(?:` + date + `|` + counter + `)(\.[A-Za-z]\w*)?$`)
	datedName   = regexp.MustCompile(date)
	// The kubelet gives a rotated log such a name. While it compresses the log, the output's name
	// ends in .tmp.
	kubeletsName = regexp.MustCompile(`\d\.log\.\d{8}-\d{6}(\.gz|\.tmp)?$`)
	digits       = regexp.MustCompile(`\d+`)
)

// uncompressed returns the path that a file had before it was compressed.
func uncompressed(path string) string {
	ext := filepath.Ext(path)
	if slices.Contains([]string{".gz", ".zst", ".zstd", ".xz", ".bz2"}, ext) || ext == ".tmp" && kubeletsName.MatchString(path) {
		return strings.TrimSuffix(path, ext)
	}
	return path
}

// stem returns a file's name up to its first dot.
func stem(path string) string {
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	return name
}

// isBackup reports whether a name is of the kind that editors and patch give to a backup.
func isBackup(path string) bool {
	return strings.HasSuffix(path, "~") || filepath.Ext(path) == ".bak" || filepath.Ext(path) == ".orig"
}

// origin returns the path that a file had before it was rotated and compressed, going
// by its name. Those of app.log.2.gz and app-2026-03-08.log are both app.log.
func origin(path string) string {
	dir, name := filepath.Split(uncompressed(path))
	if !hasNumberedPart(name) && !strings.Contains(name, ".old") { // Most names need no regular expression.
		return dir + name
	}
	if parts := rotatedName.FindStringSubmatch(name); parts != nil {
		name = parts[1] + parts[2]
	}
	return dir + name
}

func hasNumberedPart(name string) bool {
	for i := 1; i < len(name); i++ {
		if '0' <= name[i] && name[i] <= '9' && strings.IndexByte("._-", name[i-1]) >= 0 {
			return true
		}
	}
	return false
}

// hasCounter reports whether a file is named as a generation, by a counter and not a date.
func hasCounter(path string) bool {
	return origin(path) != uncompressed(path) && !datedName.MatchString(filepath.Base(path))
}

// shape returns a key that is equal for paths whose names differ only in their numbers, such as the
// files to which a symbolic link is pointed in turn.
func shape(path string) string {
	dir, name := filepath.Split(uncompressed(path))
	return dir + digits.ReplaceAllLiteralString(name, "\x00")
}

// byAge puts the older of two generations first. Dates in names are the surest guide,
// since compressing a file may give it a new time. A higher counter is older.
func byAge(a, b *entry) int {
	nameA, nameB := filepath.Base(uncompressed(a.path)), filepath.Base(uncompressed(b.path))
	if nameA == nameB {
		return cmp.Compare(a.path, b.path) // The uncompressed file comes first, since it is sure to be whole.
	}
	if datedName.MatchString(nameA) && datedName.MatchString(nameB) {
		return cmp.Compare(nameA, nameB)
	}
	byNumber := cmp.Or(cmp.Compare(len(nameA), len(nameB)), cmp.Compare(nameA, nameB))
	if origin(a.path) == origin(b.path) {
		byNumber = -byNumber
	}
	return cmp.Or(a.info.ModTime().Compare(b.info.ModTime()), byNumber)
}

// hidden reports whether a name is of the kind that writers give to unfinished and auxiliary files.
func hidden(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_")
}
