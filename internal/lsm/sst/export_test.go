package sst

// Memory returns the bytes that the buffer has allocated.
func (b *Buffer) Memory() int { return cap(b.data) + 8*(cap(b.refs)+cap(b.spare)) }
