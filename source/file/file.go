// Package file reads lines of text from files, folders and pipes. [Read] is
// Spark's textFile. [Follow] is its textFileStream, but also reads the files
// that are there at the start and whatever is appended to them. Files that are
// compressed with gzip, zstd, xz or bzip2 are read as their text.
//
// A record is a line without its ending, which is LF, CRLF or CR. A line that is
// invalid or too long is a bad record: a dead letter if the job keeps those, and
// otherwise the job stops, with [ErrInvalidText] or [ErrTooLong].
//
// A job resumes each file where it left off. It knows a file by its identity on disk
// and by a fingerprint of its text, so a log is read once and to its end however it
// is rotated, and a file that was replaced or truncated is read from its start. A pipe
// cannot be read again, so the job saves its lines instead.
package file

// The comments in this package use these terms:
//
//   - A text is the decompressed content of a file. It may move from one file to another.
//   - A live path is one that a program writes to, such as app.log.
//   - A generation is a file that rotation made from a live path, such as app.log.1.gz.
//   - History is the generations that were there before the job started, which it does not read.
//   - A scan is one listing of the files, and the update of the cursors that follows it.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/weirstream/weir/internal/connector/lines"
	"github.com/weirstream/weir/stream"
)

var (
	// ErrInvalidText means that a line is not text in the source's encoding. See
	// [Source.WithEncoding].
	ErrInvalidText = lines.ErrInvalidText
	// ErrTooLong means that a line is over the limit. See [Source.WithMaxLine].
	ErrTooLong = lines.ErrTooLong
)

// A Source is a [stream.Replayer] of lines. Making one does no I/O.
type Source struct {
	options   lines.Options
	selection selection
	read      func(context.Context, *run) error
}

// Read reads the files that patterns match, each once and up to the size it had
// at the start, and then ends. A pattern is a file, a pipe, a folder or a
// [path/filepath.Match] glob, and must match something. Folders are read one
// level deep. Folders and wildcards leave out names that start with "." or "_".
func Read(patterns ...string) *Source {
	return &Source{selection: selection{patterns: patterns}, read: readOnce}
}

// Follow is like [Read] but does not end: four times a second it looks for new
// lines and new files. A last line waits for its line ending until the file is quiet.
// A glob may match nothing yet, but its folder must exist. With [stream.Config].Once,
// Follow ends as Read does, but leaves a last line whose writer has the file open.
func Follow(patterns ...string) *Source {
	return &Source{selection: selection{patterns: patterns}, read: follow}
}

// Stdin reads standard input to its end.
func Stdin() *Source { return pipe("standard input", os.Stdin) }

// Reader reads src to its end, and does not close it. A job that stops sooner
// may leave one call of src.Read behind.
func Reader(src io.Reader) *Source { return pipe("the reader", src) }

func pipe(name string, src io.Reader) *Source {
	return &Source{read: func(ctx context.Context, r *run) error {
		if err := r.feed.CheckSaving(); err != nil {
			return err
		}
		return r.readStream(ctx, name, src)
	}}
}

// WithEncoding returns a source with another encoding, such as "gbk" or "utf-16le".
// The default is UTF-8, which is the fastest. A byte order mark at the start of a
// file overrides it.
func (s Source) WithEncoding(name string) *Source {
	s.options.Encoding = name
	return &s
}

// WithMaxLine returns a source with another longest line. A line is held in memory whole.
// The default is 16 MiB.
func (s Source) WithMaxLine(bytes int) *Source {
	s.options.MaxLine = bytes
	return &s
}

// WithExclude returns a source that leaves out the files which some globs match. A glob
// with no folder in it, such as "*.tmp", is matched against names alone. A file that was
// begun under another name is still read to its end.
func (s Source) WithExclude(globs ...string) *Source {
	s.selection.excludes = slices.Concat(s.selection.excludes, globs)
	return &s
}

// Read implements [stream.Source].
func (s *Source) Read(ctx context.Context, feed *stream.Feed[string]) error {
	feed.Ends(nil)
	return s.with(feed, func(r *run) error { return s.read(ctx, r) })
}

// Replay implements [stream.Replayer]. It finds a file that has since been renamed
// or compressed, and fails if the bytes to replay are gone.
func (s *Source) Replay(_ context.Context, ranges []stream.Range, feed *stream.Feed[string]) error {
	return s.with(feed, func(r *run) error { return r.replay(ranges) })
}

// A run is the state of one call of Read or Replay.
type run struct {
	selection
	scope uint16
	// growing is set if the files may still be being written, and follows if the run keeps polling
	// them.
	growing, follows bool
	format           lines.Format
	feed             *stream.Feed[string]

	cursors    []*cursor // in the order in which to read them
	partitions partitions
	listed     map[string]*entry // by path, at the last scan
	// hasLooked is set once this run or an earlier one has made a scan, and hasSaved once this run
	// has saved its cursors. matchesAny is set if the patterns matched some file at the last scan.
	hasLooked, hasSaved, matchesAny bool
}

func (s *Source) with(feed *stream.Feed[string], do func(*run) error) error {
	format, err := s.options.Format()
	if err == nil {
		err = do(&run{selection: s.selection, scope: s.selection.scope(), format: format, feed: feed})
	}
	if err == nil || errors.Is(err, ErrInvalidText) || errors.Is(err, ErrTooLong) {
		return err // The error for a bad line already names the package.
	}
	return fmt.Errorf("file: %w", err)
}
