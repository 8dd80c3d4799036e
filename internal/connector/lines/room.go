package lines

import "sync/atomic"

// shortLine is the longest line that needs no room, and so is never crowded out.
const shortLine = 64 << 10

// A room bounds the long, unfinished lines that many readers hold together.
type room struct {
	size int
	used atomic.Int64
}

// Sharing returns a format whose readers share some bytes for their long lines, or
// enough for two of the longest. A line that finds no room is refused.
func (f Format) Sharing(bytes int) Format {
	f.room = &room{size: max(bytes, 2*f.maxLine)}
	return f
}

// claim sets the reader's part of the room to an unfinished line of n bytes, and
// reports whether that fits.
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
