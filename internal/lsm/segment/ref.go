// Package segment keeps immutable sequences of bytes, segments, as blobs in a checkpoint's
// store, and reads parts of them through a cache on the local disk.
//
// A job with no checkpoint has no store, and its segments are on the local disk alone.
package segment

import (
	"cmp"
	"fmt"
	"hash/crc32"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
)

// A Ref names a segment in a manifest. Its field names are part of the format.
type Ref struct {
	Name     string
	Bytes    int
	Checksum uint32
	// Whole says that the segment is one blob. Otherwise it is cut every [state.MaxBlob] bytes.
	Whole bool `cbor:",omitempty"`
}

// Blobs returns the names of the segment's blobs, in order.
func (r Ref) Blobs() []string {
	names := make([]string, (r.Bytes+r.blobBytes()-1)/r.blobBytes())
	for i := range names {
		names[i] = r.blob(i)
	}
	return names
}

func (r Ref) blob(i int) string { return fmt.Sprintf("%s-%d", r.Name, i) }

func (r Ref) blobBytes() int {
	if r.Whole {
		return cmp.Or(r.Bytes, 1)
	}
	return state.MaxBlob
}

// Blobs returns the names of the blobs of some segments.
func Blobs(refs []Ref) (names []string) {
	for _, r := range refs {
		names = append(names, r.Blobs()...)
	}
	return names
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum returns the CRC-32C of data.
func Checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// Corruptf returns a permanent error that wraps [state.ErrCorrupt] and says how to recover.
func Corruptf(format string, args ...any) error {
	return retry.Permanent(fmt.Errorf("%w: %s; `weir verify` shows what is whole, and `weir rewind` goes back to that; or put a backup in its place with `weir copy --replace`",
		state.ErrCorrupt, fmt.Sprintf(format, args...)))
}
