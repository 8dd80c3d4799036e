package lines

import (
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A charset is an encoding together with how it spells line endings. In all but
// UTF-16, the bytes CR and LF are never part of another character.
type charset struct {
	name     string
	encoding encoding.Encoding // nil for UTF-8, which needs no decoding
	bom      string
	cr, lf   string
}

var unicodeCharsets = []*charset{
	{"utf-8", nil, bom, "\r", "\n"},
	{"utf-16le", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "\xff\xfe", "\r\x00", "\n\x00"},
	{"utf-16be", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "\xfe\xff", "\x00\r", "\x00\n"},
}

func charsetNamed(label string) (*charset, error) {
	enc, err := htmlindex.Get(label)
	if err != nil || enc == encoding.Replacement {
		return nil, fmt.Errorf("unknown encoding %q; use a name such as utf-8, gbk, big5, shift_jis, utf-16le or windows-1252", label)
	}
	name, err := htmlindex.Name(enc)
	for _, c := range unicodeCharsets {
		if c.name == name {
			return c, nil
		}
	}
	return &charset{name: name, encoding: enc, cr: "\r", lf: "\n"}, err
}

// orFromBOM returns the charset whose byte order mark starts head, or else c. The answer is final
// unless more input could complete a byte order mark.
func (c *charset) orFromBOM(head string) (_ *charset, final bool) {
	for _, candidate := range unicodeCharsets {
		if strings.HasPrefix(head, candidate.bom) {
			return candidate, true
		}
		if strings.HasPrefix(candidate.bom, head) {
			return c, false
		}
	}
	return c, true
}

// width is the size of a code unit in bytes.
func (c *charset) width() int { return len(c.lf) }

// endsLine reports whether the code unit at data[i] is CR or LF.
func (c *charset) endsLine(data string, i int) bool {
	if c.width() == 1 {
		return data[i] == '\n' || data[i] == '\r'
	}
	return data[i:i+2] == c.lf || data[i:i+2] == c.cr
}

// firstEnd returns the index just past the first CR or LF in data, or 0.
func (c *charset) firstEnd(data string) int {
	for i, w := 0, c.width(); i+w <= len(data); i += w {
		if c.endsLine(data, i) {
			return i + w
		}
	}
	return 0
}

// lastEnd returns the index just past the last CR or LF in data[from:], or 0.
func (c *charset) lastEnd(data string, from int) int {
	for i, w := c.wholeUnits(data), c.width(); i > from; i -= w {
		if c.endsLine(data, i-w) {
			return i
		}
	}
	return 0
}

// wholeUnits returns the length of data without a trailing half of a code unit.
func (c *charset) wholeUnits(data string) int { return len(data) - len(data)%c.width() }

// lines yields the lines of data, undecoded and with their endings.
func (c *charset) lines(data string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for data != "" {
			n := c.firstEnd(data)
			if n == 0 {
				n = len(data)
			} else if strings.HasSuffix(data[:n], c.cr) && strings.HasPrefix(data[n:], c.lf) {
				n += c.width()
			}
			if !yield(data[:n]) {
				return
			}
			data = data[n:]
		}
	}
}

// decode returns data as UTF-8 and whether it is valid text.
func (c *charset) decode(data string) (text string, ok bool) {
	if c.encoding == nil {
		return data, validUTF8(data) && !hasWideLine(data)
	}
	text, err := c.encoding.NewDecoder().String(data)
	// Decoders turn bad bytes into U+FFFD. If the text encodes back to data, any U+FFFD in it is
	// real.
	replaced := strings.Contains(text, "\ufffd") && c.encode(text) != data
	return text, err == nil && !replaced && !hasWideLine(text)
}

// hasWideLine reports whether some line of text is really UTF-16, which can be
// valid in a narrower encoding too. Any other NUL is text.
func hasWideLine(text string) bool {
	if !strings.Contains(text, "\x00") {
		return false
	}
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if strings.Contains(line, "\x00") && isWide(line) {
			return true
		}
	}
	return false
}

// isWide reports whether a line is made of code units in either byte order, apart
// from the half of a line ending that it may have at one end.
func isWide(line string) bool {
	return hasLowUnits(strings.TrimPrefix(line, "\x00"), 1) || hasLowUnits(strings.TrimSuffix(line, "\x00"), 0)
}

// hasLowUnits reports whether the high byte of each pair is a control code below tab,
// as it is for Latin, Greek, Cyrillic, Hebrew and Arabic letters.
func hasLowUnits(data string, high int) bool {
	for ; len(data) >= 2; data = data[2:] {
		if data[high] >= '\t' || data[1-high] == 0 {
			return false
		}
	}
	return data == ""
}

// encode returns text in c, or as much of it as c can spell.
func (c *charset) encode(text string) string {
	if c.encoding == nil {
		return text
	}
	data, _, _ := transform.String(c.encoding.NewEncoder(), text)
	return data
}

// fault explains why decode refused a line, and returns the offset of the fault in the undecoded
// line.
func (c *charset) fault(text string) (offset int, err error) {
	if hasWideLine(text) {
		before, _, _ := strings.Cut(text, "\x00")
		return len(c.encode(before)), fmt.Errorf(`%w: its NUL characters are spaced like those of UTF-16; if it is that, say so with WithEncoding("utf-16le")`, ErrInvalidText)
	}
	for i, r := range text {
		if r == utf8.RuneError && (c.encoding != nil || !strings.HasPrefix(text[i:], "\ufffd")) {
			offset = len(c.encode(text[:i]))
			break
		}
	}
	return offset, fmt.Errorf("%w: not %s; unpack the input if it is compressed, or name its encoding with WithEncoding", ErrInvalidText, strings.ToUpper(c.name))
}

// trimEnding returns an undecoded line without its ending.
func (c *charset) trimEnding(line string) string {
	return strings.TrimSuffix(strings.TrimSuffix(line, c.lf), c.cr)
}
