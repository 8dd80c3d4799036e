// Package lines turns bytes into lines, for every text source.
//
// The work is done in two steps. The goroutine that reads only cuts the input
// into blocks of whole lines, still in their own encoding, so that positions
// are positions in the input. [Block.Decode] does the rest, on any goroutine.
//
// A line ends at LF, CRLF or a lone CR, as in Spark. The lines are the same
// wherever the input is cut, whether by a read or by a restart.
package lines

import (
	"cmp"
	"errors"
	"fmt"
	"math"
)

// DefaultMaxLine is the longest line accepted unless an option says otherwise.
const DefaultMaxLine = 16 << 20

// These are the reasons for refusing a line.
var (
	ErrInvalidText = errors.New("invalid text")
	ErrTooLong     = errors.New("line too long")
)

// Options are what a user may say about text. The zero value is the default.
type Options struct {
	Encoding string // a WHATWG name or label
	MaxLine  int    // in bytes of input, without the line ending
}

// A Format reads text according to options that have been checked.
type Format struct {
	charset *charset
	maxLine int
	room    *room // nil unless it is shared
}

// Format checks the options.
func (o Options) Format() (Format, error) {
	if o.MaxLine < 0 {
		return Format{}, fmt.Errorf("the line limit %d is negative; give WithMaxLine a number of bytes", o.MaxLine)
	}
	charset, err := charsetNamed(cmp.Or(o.Encoding, "utf-8"))
	// The ceiling keeps sums of lengths from overflowing.
	return Format{charset: charset, maxLine: min(cmp.Or(o.MaxLine, DefaultMaxLine), math.MaxInt/4)}, err
}

// Unit returns the size of the encoding's code unit in bytes.
func (f Format) Unit() int { return f.charset.width() }

// A BadLine is a line that was refused.
type BadLine struct {
	Index  int    // how many lines of its block precede it
	Start  int64  // the line's offset in the input
	Offset int64  // the offset of its first bad byte, or of its start if it is too long
	Data   []byte // the line as it came, without its ending, or nil if it is too long
	Err    error  // wraps ErrInvalidText or ErrTooLong, and quotes none of the line
}
