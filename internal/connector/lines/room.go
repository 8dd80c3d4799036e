package lines

import "sync/atomic"

// shortLine is the longest line that does not count against a room, and so is never refused for
// lack of it.
const shortLine = 64 << 10

// A room is a limit on the memory that many readers use together for long, unfinished lines.
type room struct {
	size int
	used atomic.Int64
}

// Sharing returns a format whose readers share a number of bytes for their long lines, or enough
// for two of the longest lines if that is more. A line that does not fit is refused.
func (f Format) Sharing(bytes int) Format {
	f.room = &room{size: max(bytes, 2*f.maxLine)}
	return f
}

// claim records that the reader holds an unfinished line of n bytes, and reports whether that fits
// in the shared room.
func (r *reader) claim(n int) bool {
	if n <= shortLine {
		n = 0
	}
	more := n - r.claimed
	if r.room == nil || more == 0 {
		return true
	}
	r.claimed = n
	return r.room.used.Add(int64(more)) <= int64(r.room.size) || more < 0
}
