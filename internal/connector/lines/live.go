package lines

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"
)

// Grace is how long a stopping source waits for input that is on its way.
const Grace = 100 * time.Millisecond

// graceBytes bounds what a stopping source reads from a sender that never makes
// it wait. It is about what the kernel can hold for one connection.
const graceBytes = 8 << 20

var errCutOff = errors.New("stopped while the sender was still sending")

// Live is like Blocks for input that cannot be read again, such as a socket or
// a pipe. Once ctx is cancelled it reads what was already sent, then ends with
// no error, possibly leaving one call of src.Read behind.
//
// An unterminated last line counts if src ended or had gone quiet. If src failed
// or was cut off in mid-flow, that line is a fragment: Live tells drop of it.
func (f Format) Live(ctx context.Context, src io.Reader, drop func(error)) iter.Seq2[Block, error] {
	return func(yield func(Block, error) bool) {
		for block, err := range f.Blocks(&drainer{src: src, stop: ctx.Done(), patience: Grace, quota: graceBytes}) {
			if err != nil && block.From < block.Until {
				drop(fmt.Errorf("dropped an unfinished line of %d bytes: %w", block.Until-block.From, err))
			}
			if errors.Is(err, errCutOff) || !yield(block, err) {
				return
			}
		}
	}
}

// A drainer is a reader that ends soon after stop is closed: when it has waited for src for
// patience in all, or has read quota more bytes. Only waiting for src counts, so a slow pipeline
// loses no input. After an error, the last slice given to Read may still be written to.
type drainer struct {
	src      io.Reader
	stop     <-chan struct{}
	patience time.Duration
	quota    int
}

type readResult struct {
	n   int
	err error
}

func (d *drainer) Read(p []byte) (int, error) {
	if d.patience <= 0 || d.quota <= 0 {
		return 0, errCutOff
	}
	// A read of standard input cannot be interrupted, only abandoned.
	done := make(chan readResult, 1)
	go func() {
		n, err := d.src.Read(p)
		done <- readResult{n, err}
	}()
	select {
	case <-d.stop:
		return d.await(done)
	case r := <-done:
		return r.n, r.err
	}
}

func (d *drainer) await(done <-chan readResult) (int, error) {
	start := time.Now()
	select {
	case r := <-done:
		d.patience -= time.Since(start)
		d.quota -= r.n
		return r.n, r.err
	case <-time.After(max(d.patience, Grace/2)):
		return 0, io.EOF // The sender has gone quiet.
	}
}
