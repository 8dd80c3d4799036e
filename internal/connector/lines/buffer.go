package lines

import (
	"io"
	"unsafe"

	"github.com/segmentio/asm/utf8" // several times as fast as the standard library's, on text that is not ASCII
)

const (
	minBuffer = 4 << 10
	maxBuffer = 256 << 10 // unless one line needs more
)

// A buffer holds bytes that have been read but not yet taken. It writes each
// byte of its memory once, which is what lets it hand out strings with no copy.
type buffer struct {
	bytes       []byte
	largestRead int // The largest read into the current memory.
}

func (b *buffer) String() string {
	return unsafe.String(unsafe.SliceData(b.bytes), len(b.bytes))
}

func validUTF8(s string) bool { return utf8.Valid(unsafe.Slice(unsafe.StringData(s), len(s))) }

func (b *buffer) take(n int) string {
	taken := b.String()[:n]
	b.bytes = b.bytes[n:]
	return taken
}

// release lets go of memory that a long line has made large.
func (b *buffer) release() { b.bytes = append([]byte(nil), b.bytes...) }

// fill reads from src once. The buffer must hold less than limit bytes.
func (b *buffer) fill(src io.Reader, limit int) error {
	held := len(b.bytes)
	if held == cap(b.bytes) {
		b.renew(limit)
	}
	n, err := src.Read(b.bytes[held:cap(b.bytes)])
	b.bytes = b.bytes[:held+n]
	b.largestRead = max(b.largestRead, n)
	return err
}

// renew moves the bytes to fresh memory. Its size follows that of recent reads, so a slow sender
// costs little. It doubles while a long line is being read, so that line takes linear time.
func (b *buffer) renew(limit int) {
	forReads := min(max(4*b.largestRead, minBuffer), maxBuffer)
	forLine := min(2*len(b.bytes), limit)
	b.bytes = append(make([]byte, 0, max(forReads, forLine)), b.bytes...)
	b.largestRead = 0
}
