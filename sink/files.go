package sink

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/weirstream/weir/internal/connector/disk"
	"github.com/weirstream/weir/stream"
)

// TextFiles saves each batch as a file of lines. It is Spark's saveAsTextFiles,
// on the terms of [Files].
func TextFiles[T any](prefix, suffix string, format func(T) string) stream.Sink[T] {
	return Files(prefix, suffix, func(w io.Writer) stream.Sink[T] { return Text(w, format) })
}

// Files saves each batch, empty or not, as one file, through the sink that
// encode returns for it, such as JSONLines[Order]. The file is named
//
//	<prefix>-<time>-<id>-<series><suffix>
//
// with the batch's time in Unix milliseconds. The prefix may hold folders, which
// are made. A file appears whole or not at all, and a batch that is repeated
// replaces its own file, so each is saved exactly once.
func Files[T any](prefix, suffix string, encode func(io.Writer) stream.Sink[T]) stream.Sink[T] {
	return files[T]{&fileSet{prefix: prefix, suffix: suffix}, encode}
}

type files[T any] struct {
	set    *fileSet
	encode func(io.Writer) stream.Sink[T]
}

func (f files[T]) Write(ctx context.Context, batch stream.Batch[T]) error {
	return f.set.save(batch.Time, batch.ID, batch.Series, func(w io.Writer) error { return f.encode(w).Write(ctx, batch) })
}

type fileSet struct {
	prefix, suffix string
	started        bool
}

func (f *fileSet) save(t time.Time, id int64, series string, write func(io.Writer) error) error {
	path := fmt.Sprintf("%s-%d-%09d-%s%s", f.prefix, t.UnixMilli(), id, series, f.suffix)
	if err := disk.MakeFolder(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if !f.started { // Only the first batch can have been tried by an earlier run.
		if err := disk.RemoveTemps(path); err != nil {
			return err
		}
		f.started = true
	}
	return disk.Replace(path, 0o666, func(w io.Writer) error {
		file := &watchedWriter{Writer: w}
		err := write(file)
		return cmp.Or(file.err, err) // An error from the file can be retried, even if encode made it permanent.
	})
}

type watchedWriter struct {
	io.Writer
	err error
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.err = cmp.Or(w.err, err)
	return n, err
}
