package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/weirstream/weir/internal/connector/disk"
)

// cached returns a file of a recipe's first lines.
func (s *suite) cached(r recipe, lines int) (path string, err error) {
	path = filepath.Join(s.cache, fmt.Sprintf("%s-%d.txt", r.name, lines))
	if _, err = os.Stat(path); err != nil {
		log.Printf("generating %s", path)
		err = generate(path, r, lines)
	}
	return path, err
}

// generate leaves nothing at path unless it finishes.
func generate(path string, r recipe, lines int) error {
	line, err := r.start()
	if err != nil {
		return err
	}
	return disk.Replace(path, 0o600, func(file io.Writer) error {
		out := bufio.NewWriterSize(file, 1<<20)
		for i := range lines {
			fmt.Fprintln(out, line(i))
		}
		return out.Flush()
	})
}

func eachLine(path string, f func(string) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 1<<20), 16<<20)
	for lines.Scan() {
		if err := f(lines.Text()); err != nil {
			return err
		}
	}
	return lines.Err()
}
