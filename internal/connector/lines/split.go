package lines

import "strings"

const bom = "\ufeff"

// A chunker gathers lines and emits them a full chunk at a time.
type chunker struct {
	chunk []string
	emit  func([]string)
}

func (c *chunker) split(text string) {
	if strings.Contains(text, "\r") || strings.Contains(text, bom) {
		c.splitAny(text)
	} else {
		c.splitAtLF(text)
	}
}

func (c *chunker) splitAtLF(text string) {
	for text != "" {
		c.chunk, text = appendLines(c.chunk, text)
		c.flushIfFull()
	}
}

// appendLines is the hot loop. It moves lines that end in LF, or at the end of
// text, to dst until that is full, and returns the rest of text.
func appendLines(dst []string, text string) (_ []string, rest string) {
	for text != "" && len(dst) < cap(dst) {
		i := strings.IndexByte(text, '\n')
		if i < 0 {
			return append(dst, text), ""
		}
		dst, text = append(dst, text[:i]), text[i+1:]
	}
	return dst, text
}

// splitAny takes every line ending, and drops a byte order mark from the start
// of any line, since concatenated files bring one each.
func (c *chunker) splitAny(text string) {
	for run := range strings.Lines(strings.TrimSuffix(text, bom)) {
		run = strings.TrimSuffix(strings.TrimSuffix(run, "\n"), "\r")
		for line := range strings.SplitSeq(run, "\r") {
			c.chunk = append(c.chunk, strings.TrimPrefix(line, bom))
			c.flushIfFull()
		}
	}
}

func (c *chunker) flushIfFull() {
	if len(c.chunk) == cap(c.chunk) {
		c.flush()
	}
}

func (c *chunker) flush() {
	if len(c.chunk) > 0 {
		c.emit(c.chunk)
		c.chunk = c.chunk[:0]
	}
}
