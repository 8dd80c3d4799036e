// Package file reads lines of text from files, folders and pipes. [Read] is
// Spark's textFile. [Follow] is its textFileStream, but also reads the files
// that are there at the start and whatever is appended to them.
//
// A record is a line without its ending, which is LF, CRLF or CR. A line that is
// invalid or too long stops the job, with [ErrInvalidText] or [ErrTooLong].
//
// A job resumes each file where it left off. It knows a file by a fingerprint
// of the part it has read, so a renamed file is not read twice, and one that was
// replaced or truncated is read from its start, with a warning. A pipe cannot
// be read again, so the job saves its lines instead.
package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/weirstream/weir/internal/lines"
	"github.com/weirstream/weir/stream"
)

var (
	// ErrInvalidText marks a line that is not text in the source's encoding.
	// See [Source.WithEncoding].
	ErrInvalidText = lines.ErrInvalidText
	// ErrTooLong marks a line that is over the limit. See [Source.WithMaxLine].
	ErrTooLong = lines.ErrTooLong
)

// A Source is a [stream.Replayer] of lines. Making one does no I/O.
type Source struct {
	options  lines.Options
	patterns []string
	read     func(context.Context, *run) error
}

// Read reads the files that patterns match, each once and up to the size it had
// at the start, and then ends. A pattern is a file, a pipe, a folder or a
// [path/filepath.Match] glob, and must match something. Folders are read one
// level deep. Folders and wildcards leave out names that start with "." or "_".
func Read(patterns ...string) *Source {
	return &Source{patterns: patterns, read: readOnce}
}

// Follow is like [Read] but does not end: four times a second it looks for new
// lines and new files. A last line waits for its line ending. A glob may match
// nothing yet, but its folder must exist. With [stream.Config].Once, Follow is Read.
func Follow(patterns ...string) *Source {
	return &Source{patterns: patterns, read: follow}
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

// Read implements [stream.Source].
func (s *Source) Read(ctx context.Context, feed *stream.Feed[string]) error {
	feed.Ends(nil)
	return s.with(feed, func(r *run) error { return s.read(ctx, r) })
}

// Replay implements [stream.Replayer]. It finds a file that was renamed within
// its folder or the patterns, and fails if the bytes to replay are gone.
func (s *Source) Replay(_ context.Context, ranges []stream.Range, feed *stream.Feed[string]) error {
	return s.with(feed, func(r *run) error { return r.replay(ranges) })
}

// A run is the state of one call of Read or Replay.
type run struct {
	patterns  []string
	format    lines.Format
	feed      *stream.Feed[string]
	positions map[string]stream.Position // as emitted so far, by path
	announced []match
	finished  map[string]os.FileInfo // how each file looked when last read to its end
}

func (s *Source) with(feed *stream.Feed[string], do func(*run) error) error {
	format, err := s.options.Format()
	if err == nil {
		err = do(&run{patterns: s.patterns, format: format, feed: feed, positions: feed.Positions(), finished: map[string]os.FileInfo{}})
	}
	if err == nil || errors.Is(err, ErrInvalidText) || errors.Is(err, ErrTooLong) {
		return err // emit has named the package
	}
	return fmt.Errorf("file: %w", err)
}

// emit sends a block of the named input to the job. linesBefore is called only
// if the block holds a bad line, and returns a negative number if it cannot tell.
func (r *run) emit(name string, block lines.Block, at stream.Range, linesBefore func() int) error {
	emitted := blockOf(name, block, linesBefore, 0)
	emitted.Range = at
	return r.feed.EmitBlock(emitted)
}

// blockOf numbers lines from linesBefore, unless that is -1, and sliced more.
func blockOf(name string, block lines.Block, linesBefore func() int, sliced int) stream.Block[string] {
	reject := func(bad lines.BadLine) error {
		place := name
		if n := linesBefore(); n >= 0 {
			place = fmt.Sprintf("%s, line %d", name, n+sliced+bad.Index+1)
		}
		return fmt.Errorf("file: %s, byte %d: %w", place, bad.Offset, bad.Err)
	}
	return stream.Block[string]{
		Size:   block.Size(),
		Decode: func(scratch []string, emit func([]string)) error { return block.Decode(scratch, emit, reject) },
		Slice: func(from, until int64) stream.Block[string] {
			part, before := block.Slice(from, until)
			return blockOf(name, part, linesBefore, sliced+before)
		},
	}
}
