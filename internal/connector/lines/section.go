package lines

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
)

// A File is text that can be read from any line.
type File struct {
	io.ReaderAt
	// Start is the offset of its first byte of text.
	Start int64
	// Carried is the beginning of its first line, if that was written elsewhere.
	Carried string
}

// Section is like Blocks for a part of a file. From is 0 or an earlier block's
// Until.
func (f Format) Section(file File, from, until int64) iter.Seq2[Block, error] {
	return func(yield func(Block, error) bool) {
		from := max(from, file.Start)
		r := &reader{Format: f, src: io.NewSectionReader(file, from, max(until-from, 0)), offset: from, start: from}
		if from == file.Start {
			r.src = io.MultiReader(strings.NewReader(file.Carried), r.src)
			r.offset = from - int64(len(file.Carried))
		} else if err := r.resume(file, until); err != nil {
			yield(Block{}, err)
			return
		}
		r.blocks(yield)
	}
}

// resume restores the state that the reader would have after reading file up to r.offset.
func (r *reader) resume(file File, until int64) error {
	head, last := make([]byte, min(r.offset, int64(len(bom)))), make([]byte, min(r.offset, 2))
	_, headErr := file.ReadAt(head, 0)
	_, lastErr := file.ReadAt(last, r.offset-int64(len(last)))
	r.charset, _ = r.charset.orFromBOM(string(head))
	r.settled = true
	r.afterCR = strings.HasSuffix(string(last), r.charset.cr)
	atLineStart := r.afterCR || strings.HasSuffix(string(last), r.charset.lf) || r.offset == int64(len(r.charset.bom)) && strings.HasPrefix(string(head), r.charset.bom)
	if err := errors.Join(headErr, lastErr); err != nil || atLineStart {
		return err
	}
	return r.resumeLine(file, until)
}

// A GrewError says that text was added to a line after that was read.
type GrewError struct {
	// Start is where the line starts, and End where it ended when it was read.
	Start, End int64
}

func (e *GrewError) Error() string {
	return fmt.Sprintf("byte %d: a last line with no line ending was read, and has since grown; "+
		"put a line ending there to read the rest as a line, and use Follow for a file that is being written", e.End)
}

// resumeLine skips the rest of a line that was read without its ending. The rest must be just the
// ending, unless the line was refused as too long.
func (r *reader) resumeLine(file File, until int64) error {
	r.skipping = true
	next := make([]byte, r.charset.width())
	if r.offset+int64(len(next)) > until {
		return nil
	}
	if _, err := file.ReadAt(next, r.offset); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil || r.charset.endsLine(string(next), 0) {
		return err
	}
	before := make([]byte, min(r.offset-file.Start, int64(r.span())))
	if _, err := file.ReadAt(before, r.offset-int64(len(before))); err != nil {
		return err
	}
	length := len(before) - r.charset.lastEnd(string(before), 0)
	if length > r.maxLine {
		return nil
	}
	return &GrewError{Start: r.offset - int64(length), End: r.offset}
}
