package lines

import (
	"errors"
	"io"
	"iter"
	"strings"
)

// Blocks reads src to its end. If src fails, the last pair holds the error and
// the unfinished line, which may be empty.
func (f Format) Blocks(src io.Reader) iter.Seq2[Block, error] {
	r := &reader{Format: f, src: src}
	return r.blocks
}

// A reader cuts its input into blocks.
type reader struct {
	Format
	src      io.Reader
	buf      buffer
	offset   int64 // the offset of buf in the input
	start    int64 // the offset at which the input starts; a carried line comes before it
	claimed  int   // how many bytes of the shared room this reader uses
	scanned  int   // buf holds no line ending before this index
	settled  bool  // a byte order mark can no longer change the charset
	afterCR  bool  // an LF at the start of buf completes a CRLF
	skipping bool  // buf starts within a line that is too long
}

func (r *reader) blocks(yield func(Block, error) bool) {
	defer r.claim(0)
	var err error
	for err == nil {
		err = r.buf.fill(r.src, r.span())
		for block, ok := r.next(); ok; block, ok = r.next() {
			if !yield(block, nil) {
				return
			}
		}
	}
	last := r.rest()
	if !errors.Is(err, io.EOF) {
		yield(last, err)
	} else if last.From < last.Until {
		yield(last, nil)
	}
}

// span is the most bytes that a line takes up to and including a CR or LF.
func (r *reader) span() int {
	w := r.charset.width()
	return r.maxLine - r.maxLine%w + w
}

// next cuts a block from what has been read, if it can.
func (r *reader) next() (_ Block, ok bool) {
	if !r.settled {
		if r.charset, r.settled = r.charset.orFromBOM(r.buf.String()); !r.settled {
			return Block{}, false
		}
	}
	if r.skipping {
		r.skip()
	}
	if n := r.wholeLines(); n > 0 {
		return r.cut(n), true
	}
	if len(r.buf.String()) >= r.span() {
		return r.refuse(r.span()), true
	}
	if !r.claim(len(r.buf.String())) {
		block := r.refuse(r.charset.wholeUnits(r.buf.String()))
		block.crowded = true
		return block, true
	}
	r.scanned = r.charset.wholeUnits(r.buf.String())
	return Block{}, false
}

// wholeLines returns the length of the complete lines that start the buffer, stopping at one that
// is too long. It moves forward by up to span bytes at a time.
func (r *reader) wholeLines() (n int) {
	data := r.buf.String()
	for {
		end := r.charset.lastEnd(data[:min(len(data), n+r.span())], max(n, r.scanned))
		if end == 0 {
			return n
		}
		n = end
	}
}

// rest returns what follows the last line ending.
func (r *reader) rest() Block {
	n := len(r.buf.String())
	if r.skipping {
		n = 0
	} else if n > r.maxLine {
		return r.refuse(n)
	}
	block := r.cut(n)
	block.Unterminated = true
	return block
}

// refuse returns a block that stands for a line which is too long. The next n bytes are the start
// of that line.
func (r *reader) refuse(n int) Block {
	block := r.cut(n)
	block.data, block.tooLong = "", true
	r.skipping = true
	r.buf.release()
	r.claim(0)
	return block
}

// skip discards as much of a refused line as has been read.
func (r *reader) skip() {
	n := r.charset.firstEnd(r.buf.String())
	r.skipping = n == 0
	if r.skipping {
		n = r.charset.wholeUnits(r.buf.String())
	}
	r.cut(n)
}

// cut takes the next n bytes as a block.
func (r *reader) cut(n int) Block {
	data := r.buf.take(n)
	block := Block{From: max(r.offset, r.start), Until: r.offset + int64(n), format: r.Format, data: data}
	if r.afterCR {
		block.data = strings.TrimPrefix(data, r.charset.lf)
	}
	r.offset = block.Until
	r.scanned = 0
	r.afterCR = strings.HasSuffix(data, r.charset.cr)
	return block
}
