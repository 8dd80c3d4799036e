package kafkawire

import (
	"encoding/binary"
	"errors"

	"github.com/weirstream/weir/internal/data/codec"
)

var errMalformed = errors.New("a field is malformed")

// A scanner adds Kafka's own field types to the codec's varint reader. A read that fails sets
// Err and returns a zero value, so a caller needs to check only once, at the end.
type scanner struct{ codec.Reader }

// varint reads a zigzag varint that must fit in 32 bits.
func (s *scanner) varint() int64 {
	// Nearly all of them take one or two bytes, and are decoded here without a branch on which.
	if rest := s.Bytes; len(rest) > 1 && rest[0]&rest[1] < 0x80 {
		more := int64(rest[0] >> 7)
		zigzag := int64(rest[0]&0x7f) | int64(rest[1])<<7&-more
		s.Bytes = rest[1+more:]
		return zigzag>>1 ^ -(zigzag & 1)
	}
	before := len(s.Bytes)
	value := s.Int()
	if before-len(s.Bytes) > binary.MaxVarintLen32 || value != int64(int32(value)) {
		s.Err = errMalformed
		return 0
	}
	return value
}

// take returns the next n bytes with no spare capacity, so that appending to
// them cannot overwrite their neighbours.
func (s *scanner) take(n int64) []byte {
	if n < 0 || n > int64(len(s.Bytes)) {
		s.Err = errMalformed
		return nil
	}
	taken := s.Bytes[:n:n]
	s.Bytes = s.Bytes[n:]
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
