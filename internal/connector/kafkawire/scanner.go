package kafkawire

import "encoding/binary"

// A scanner reads varints and byte strings. Reading past the end sets failed
// and gives zeros, so that callers check once.
type scanner struct {
	rest   []byte
	failed bool
}

func (s *scanner) uvarint() uint64 {
	value, n := binary.Uvarint(s.rest)
	if n <= 0 {
		s.failed = true
		return 0
	}
	s.rest = s.rest[n:]
	return value
}

func (s *scanner) varlong() int64 {
	zigzag := s.uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// varint is varlong for a field of 32 bits.
func (s *scanner) varint() int64 {
	if rest := s.rest; len(rest) > 1 && rest[0]&rest[1] < 0x80 { // one or two bytes, as nearly all are
		more := int64(rest[0] >> 7)
		zigzag := int64(rest[0]&0x7f) | int64(rest[1])<<7&-more
		s.rest = rest[1+more:]
		return zigzag>>1 ^ -(zigzag & 1)
	}
	before := len(s.rest)
	value := s.varlong()
	if before-len(s.rest) > binary.MaxVarintLen32 || value != int64(int32(value)) {
		s.failed = true
		return 0
	}
	return value
}

// take returns the next n bytes with no spare capacity, so that appending to
// them cannot overwrite their neighbours.
func (s *scanner) take(n int64) []byte {
	if n < 0 || n > int64(len(s.rest)) {
		s.failed = true
		return nil
	}
	taken := s.rest[:n:n]
	s.rest = s.rest[n:]
	return taken
}

// nullable returns a byte string that follows its length, or nil for a null.
func (s *scanner) nullable() []byte {
	n := s.varint()
	if n == -1 {
		return nil
	}
	return s.take(n)
}
