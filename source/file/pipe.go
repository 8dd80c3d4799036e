package file

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
)

// pipes returns the patterns that name something that can be read only once.
func (r *run) pipes() (paths []string) {
	for _, pattern := range r.patterns {
		if isPipe(pattern) && !slices.Contains(paths, pattern) {
			paths = append(paths, pattern)
		}
	}
	return paths
}

// isPipe reports whether path can be read only once. That includes devices, and files with no name
// of their own, such as a here-document behind /dev/stdin.
func isPipe(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	_, err = realPath(path)
	return err != nil || !info.IsDir() && !info.Mode().IsRegular()
}

func (r *run) readPipe(ctx context.Context, path string) error {
	if err := r.feed.CheckSaving(); err != nil {
		return err
	}
	src, dst := io.Pipe()
	defer src.Close()
	// Opening a named pipe waits for its writer, which must not hold up a stop.
	go func() { dst.CloseWithError(copyFile(dst, path)) }()
	return r.readStream(ctx, strconv.Quote(path), src)
}

func copyFile(dst io.Writer, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(dst, f)
	return err
}

// readStream emits the lines of src. It counts them as it goes, since it cannot go back to find the
// number of a bad one.
func (r *run) readStream(ctx context.Context, name string, src io.Reader) error {
	count := 0
	drop := func(err error) { r.feed.Reject(fmt.Errorf("file: %s: %w", name, err)) }
	for block, err := range r.format.Live(ctx, src, drop) {
		if err != nil {
			return fmt.Errorf("reading %s: %w", name, err)
		}
		before := count
		count += block.Count()
		if err := r.feed.EmitBlock(input{name, name, func() int { return before }}.block(block, 0)); err != nil {
			return err
		}
	}
	return nil
}
