package lines

import (
	"fmt"
	"strings"
)

// A Block is a run of whole lines that have not been decoded yet.
type Block struct {
	From, Until int64 // The block's offsets in the input.
	// Unterminated is set on the input's last line if that has no line ending.
	Unterminated bool

	format Format
	// data ends at Until. It starts after From if the LF of a CRLF was dropped, and before From if
	// it begins with a carried line.
	data    string
	tooLong bool // The block stands for one line over the limit, and has no data.
	crowded bool // That limit was the memory that readers share.
}

// Size estimates how many bytes the block's lines keep alive.
func (b Block) Size() int {
	if b.format.charset.encoding != nil {
		return 2 * len(b.data)
	}
	return len(b.data)
}

// Bytes returns the block as it came.
func (b Block) Bytes() string { return b.data }

// Count returns how many lines an intact, terminated block holds. It is much
// cheaper than Decode.
func (b Block) Count() (n int) {
	if b.format.charset.width() == 1 {
		if n = strings.Count(b.data, "\r"); n > 0 {
			n -= strings.Count(b.data, "\r\n")
		}
		return n + strings.Count(b.data, "\n")
	}
	for range b.format.charset.lines(b.data) {
		n++
	}
	return n
}

// Slice returns the block of the lines that start from one offset up to another,
// and how many lines of b come before them.
func (b Block) Slice(from, until int64) (part Block, before int) {
	if b.tooLong {
		b.tooLong = from <= b.From && b.From < until
		return b, 0
	}
	origin := b.Until - int64(len(b.data))
	start, end := 0, 0
	for line := range b.format.charset.lines(b.data) {
		at := max(origin+int64(end), b.From)
		if at >= until {
			break
		}
		end += len(line)
		if at < from {
			start = end
			before++
		}
	}
	b.From, b.Until = max(origin+int64(start), b.From), origin+int64(end)
	b.data = b.data[start:end]
	return b, before
}

// Decode passes the block's lines to emit, in chunks built in scratch. Lines of
// UTF-8 point into the block. A bad line goes to reject, which returns nil to
// carry on without it or an error for Decode to return.
func (b Block) Decode(scratch []string, emit func([]string), reject func(BadLine) error) error {
	if b.tooLong {
		return reject(BadLine{Start: b.From, Offset: b.From, Err: b.whyTooLong()})
	}
	out := chunker{scratch, emit}
	plain := 0
	if b.format.charset.encoding == nil {
		plain = strings.LastIndexByte(b.data[:plainPrefix(b.data)], '\n') + 1
	}
	if text, ok := b.format.charset.decode(b.data[plain:]); ok {
		out.splitAtLF(b.data[:plain])
		out.split(text)
	} else if err := b.decodeEachLine(&out, reject); err != nil {
		return err
	}
	out.flush()
	return nil
}

func (b Block) whyTooLong() error {
	if b.crowded {
		return fmt.Errorf("%w: unfinished lines of over %d bytes already fill the %d that senders share; send fewer at once, or raise the limit with WithMaxLine",
			ErrTooLong, shortLine, b.format.room.size)
	}
	return fmt.Errorf("%w: over %d bytes; raise the limit with WithMaxLine", ErrTooLong, b.format.maxLine)
}

// decodeEachLine decodes a line at a time, to tell the good ones from the bad.
func (b Block) decodeEachLine(out *chunker, reject func(BadLine) error) error {
	charset := b.format.charset
	index := 0
	start := b.Until - int64(len(b.data))
	for line := range charset.lines(b.data) {
		if text, ok := charset.decode(line); ok {
			out.split(text)
		} else {
			offset, cause := charset.fault(text)
			out.flush()
			bad := BadLine{index, max(start, b.From), max(start+int64(offset), b.From), []byte(charset.trimEnding(line)), cause}
			if err := reject(bad); err != nil {
				return err
			}
		}
		index++
		start += int64(len(line))
	}
	return nil
}
