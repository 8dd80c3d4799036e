package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint/admin/offsetcsv"
)

// fileScope returns the file's rows, or those within named if that is not empty.
func (r *reset) fileScope(ctx context.Context, named scope) (scope, error) {
	offsets, err := r.readFile(ctx)
	if err != nil {
		return nil, err
	}
	found := scope{}
	for p, offset := range offsets {
		if len(named) == 0 || named.has(p) {
			found.add(p, offset)
		}
	}
	for _, topic := range named.topics() {
		missing := func(p partition) bool { return !found.has(p) }
		if found[topic] == nil || slices.ContainsFunc(inOrder(named[topic]), missing) {
			return nil, fmt.Errorf("%s lacks offsets that --topic asks for in %q; add them, or leave --topic out", r.file, topic)
		}
	}
	return found, nil
}

func (r *reset) readFile(ctx context.Context) (map[partition]int64, error) {
	name, input := "standard input", r.stdin
	if r.file != "-" {
		file, err := os.Open(r.file)
		if err != nil {
			return nil, fmt.Errorf("--from-file: %w", err)
		}
		defer file.Close()
		name, input = r.file, file
	}
	offsets, err := offsetcsv.Read(interruptible(ctx, input))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return offsets, nil
}

// interruptible returns a reader that fails once ctx ends, even while r waits.
func interruptible(ctx context.Context, r io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(writer, r)
		writer.CloseWithError(err)
	}()
	return reader
}
