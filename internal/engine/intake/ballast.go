package intake

import "github.com/weirstream/weir/internal/engine/memory"

// A ballast spaces out garbage collections. Input buffers are never reused, so
// a busy job with little state would otherwise collect every few megabytes, and
// run its operators under write barriers a third of the time. The memory is
// never touched, but lets about as much more garbage pile up.
type ballast struct {
	seen   int
	memory []byte
}

const (
	ballastSize  = 16 << 20
	ballastAfter = 4 << 20 // of input, so that a small job never has one
)

func (b *ballast) note(inputBytes int) {
	b.seen += inputBytes
	if b.memory == nil && b.seen > ballastAfter {
		b.memory = make([]byte, min(ballastSize, memory.Total()/64))
	}
}
