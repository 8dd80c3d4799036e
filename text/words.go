// Package text splits lines into words, fast.
package text

import (
	"math/bits"
	"slices"
	"unicode"
	"unicode/utf8"
)

// span is how many bytes are classified at once, one to a bit.
const span = 64

// AppendWords appends the words of line to dst. They are always those that
// strings.Fields gives, but nothing is allocated if dst has room. It suits
// Stream.FlatMapAppend.
func AppendWords(dst []string, line string) []string {
	for len(line) > 0 {
		spaces, leads := classify(line)
		next := span
		if leads != 0 {
			spaces, next = addWideSpaces(line, spaces, leads)
		}
		afterWord := ^spaces << 1
		starts, ends := ^spaces&^afterWord, spaces&afterWord

		if most := min(len(line)+1, span) / 2; cap(dst)-len(dst) < most {
			dst = slices.Grow(dst, most)
		}
		dst, starts = appendBetween(dst, line, starts, ends)
		if len(line) < span {
			break
		}

		if starts != 0 { // The last word runs past the span.
			if next = bits.TrailingZeros64(starts); next == 0 {
				next = longWord(line)
				dst = append(dst, line[:next])
			}
		}
		if next >= len(line) {
			break
		}
		line = line[next:]
	}
	return dst
}

// addWideSpaces adds to spaces the bits of the two- and three-byte spaces that begin at leads. It
// also returns where the span ends, which is extended if it would cut such a space.
func addWideSpaces(line string, spaces, leads uint64) (_ uint64, end int) {
	end = span
	for ; leads != 0; leads &= leads - 1 {
		at := bits.TrailingZeros64(leads)
		if r, size := utf8.DecodeRuneInString(line[at:]); unicode.IsSpace(r) {
			spaces |= (1<<size - 1) << at
			end = max(end, at+size)
		}
	}
	return spaces, end
}

// longWord returns the length of line's first word, which fills a span.
func longWord(line string) int {
	for at := span; at < len(line); at += span {
		spaces, leads := classify(line[at:])
		if spaces, _ = addWideSpaces(line[at:], spaces, leads); spaces != 0 {
			return at + bits.TrailingZeros64(spaces)
		}
	}
	return len(line)
}

// classifyPortable describes the first span of s, which is not empty. Spaces
// has a bit for each ASCII space and each place past the end. Leads has one for
// each byte that may begin a wider space: 0xC2 and 0xE1 to 0xE3.
func classifyPortable(s string) (spaces, leads uint64) {
	s = s[:min(len(s), span)]
	for i := len(s) - 1; i >= 0; i-- {
		class := uint64(classes[s[i]])
		spaces, leads = spaces<<1|class&1, leads<<1|class>>1
	}
	return spaces | ^uint64(0)<<len(s), leads
}

var classes = [256]uint8{'\t': 1, '\n': 1, '\v': 1, '\f': 1, '\r': 1, ' ': 1, 0xc2: 2, 0xe1: 2, 0xe2: 2, 0xe3: 2}
