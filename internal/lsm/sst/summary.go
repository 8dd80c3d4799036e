package sst

import (
	"cmp"
	"errors"

	"github.com/parquet-go/parquet-go/bloom"
)

// A Summary is what a manifest says of a file. The numbers of its fields are part of the format.
type Summary struct {
	// The blocks of rows end at WakesAt. The other parts follow, in this order. A file of one block
	// has no filter and no index.
	WakesAt  int `cbor:"1,keyasint"`
	FilterAt int `cbor:"2,keyasint"`
	IndexAt  int `cbor:"3,keyasint"`
	Bytes    int `cbor:"4,keyasint"`
	// Rows includes Tombstones.
	Rows       int      `cbor:"5,keyasint"`
	Tombstones int      `cbor:"6,keyasint,omitempty"`
	First      Position `cbor:"7,keyasint"`
	Last       Position `cbor:"8,keyasint"`
	// Expiry is the horizon at which no row is live.
	Expiry int64 `cbor:"9,keyasint,omitempty"`
	// FirstWake and LastWake are zero if no row has a wake.
	FirstWake int64 `cbor:"10,keyasint,omitempty"`
	LastWake  int64 `cbor:"11,keyasint,omitempty"`
	// Unsorted says that the file has only rows, in the order in which they were added. First and
	// Last are then just bounds.
	Unsorted bool `cbor:"12,keyasint,omitempty"`
}

func (s *Summary) add(at Position, row *Row) {
	if s.Rows == 0 {
		s.First = at
	}
	s.Last = at
	s.count(row)
}

// count notes all of a row but its position.
func (s *Summary) count(row *Row) {
	s.Rows++
	s.noteWake(row.Wake)
	if row.IsTombstone() {
		s.Tombstones++
	} else {
		s.Expiry = max(s.Expiry, row.Expiry())
	}
}

func (s *Summary) noteWake(at int64) {
	if at != 0 {
		s.FirstWake, s.LastWake = min(cmp.Or(s.FirstWake, at), at), max(cmp.Or(s.LastWake, at), at)
	}
}

func (s *Summary) isOneBlock() bool { return s.FilterAt == s.Bytes }

// Overlaps reports whether the file may have rows within a span.
func (s *Summary) Overlaps(span Span) bool {
	return s.First.Compare(span.Last) <= 0 && s.Last.Compare(span.First) >= 0
}

// Validate returns an error for a summary that no writer could have made.
func (s *Summary) Validate() error {
	filter := s.IndexAt - s.FilterAt - checksumBytes
	switch {
	case s.WakesAt <= 0 || s.FilterAt < s.WakesAt || s.IndexAt < s.FilterAt || s.Bytes < s.IndexAt:
		return errors.New("has its parts out of order")
	case s.Bytes/2 > MaxBytes, !s.isOneBlock() && (filter <= 0 || filter%bloom.BlockSize != 0 || s.Bytes-s.IndexAt <= checksumBytes), s.isOneBlock() && s.FilterAt-s.WakesAt > wakeBlockBytes:
		return errors.New("has a part of an impossible size")
	case s.Unsorted && s.WakesAt != s.Bytes:
		return errors.New("has more than rows, though it is not sorted")
	case s.Rows <= 0 || s.Rows > s.WakesAt || s.Tombstones < 0 || s.Tombstones > s.Rows || s.First.Compare(s.Last) > 0:
		return errors.New("has impossible rows")
	}
	return nil
}
