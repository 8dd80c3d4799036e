package main

import (
	"os"
	"strings"

	"github.com/weirstream/weir/stream"
)

const blockSize = 64 << 10

// texts holds the files that have been loaded, so that only one pass reads each.
var texts = map[string]string{}

// load returns a file's text, of which every line must end in LF.
func load(path string) (string, error) {
	if texts[path] == "" {
		data, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		texts[path] = string(data)
	}
	return texts[path], nil
}

// firstLines returns the fewest lines of text that hold size bytes, or all of it.
func firstLines(text string, size int) string {
	size = min(size, len(text))
	return text[:size+strings.IndexByte(text[size-1:], '\n')]
}

// blockOf leaves the splitting of text into lines to a worker.
func blockOf(text string) stream.Block[string] {
	return stream.Block[string]{Size: len(text), Decode: func(chunk []string, emit func([]string)) error {
		for line := range strings.Lines(text) {
			if len(chunk) == cap(chunk) {
				emit(chunk)
				chunk = chunk[:0]
			}
			chunk = append(chunk, line[:len(line)-1])
		}
		emit(chunk)
		return nil
	}}
}

// divide cuts text into n parts with the same number of lines.
func divide(text string, n int) []string {
	parts := make([]string, n)
	lines := strings.Count(text, "\n") / n
	for i := range parts {
		end := 0
		for range lines {
			end += strings.IndexByte(text[end:], '\n') + 1
		}
		parts[i], text = text[:end], text[end:]
	}
	return parts
}
