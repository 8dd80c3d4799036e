package file

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"

	"github.com/weirstream/weir/stream"
)

// A position is all that the checkpoint holds about a file, beside its name.
type position struct {
	place
	metadata
	// carried is the beginning of the file's first line, which a rotation left at the
	// end of the file before. It is kept until that line has been read.
	carried string
}

// metadata is stored field by field, so the order and sizes of its fields are part of the format.
type metadata struct {
	// ID stays with a file when it is renamed. It is zero if the system gives none.
	ID uint32
	// Scope identifies the patterns of the source that last wanted the file. See [selection.scope].
	Scope uint16
	// Size is the low 32 bits of the size on disk that a compressed file or a copy had when it was
	// last read to its end.
	Size uint32
	// MissingSince is a Unix time, or zero while the file is where the source looks.
	MissingSince uint32
	Flags        flags
}

// isBare reports whether a position was stored in the older form, with a digest and no metadata.
func (p position) isBare() bool { return p.Scope == 0 }

// isEmpty reports whether no text has been seen, so that only identity can find the file.
func (p position) isEmpty() bool { return p.offset == 0 && p.opening.Length == 0 }

type flags uint8

const (
	// unread is set if the file was seen to go on past its position.
	unread flags = 1 << iota
	// rotated is set on a file that is an earlier generation of a live one.
	rotated
	// rotates is set on a live file whose path has been seen to be rotated.
	rotates
	// history is set on an earlier generation that was there before the job. It is not read.
	history
	// copied is set on a file whose text is all in another. It is not read.
	copied
	// cut is set on a file whose last line goes on in the next generation.
	cut
	// folderAway is set on a missing file whose folder is missing too.
	folderAway
)

func (f flags) has(some flags) bool { return f&some != 0 }

func (f *flags) set(some flags, on bool) {
	*f &^= some
	if on {
		*f |= some
	}
}

// A storedPosition is the fixed-size part of a [stream.Position]'s fingerprint, in little-endian
// bytes. Any carried text follows it, and the whole is in base64.
type storedPosition struct {
	Digest   [12]byte
	Opening  opening
	Metadata metadata
}

func (p position) stored() stream.Position {
	data, _ := binary.Append(nil, binary.LittleEndian, storedPosition{p.digest, p.opening, p.metadata}) // It fails only for types with no fixed size.
	return stream.Position{Offset: p.offset, Mark: base64.RawURLEncoding.EncodeToString(append(data, p.carried...))}
}

// parsePosition also accepts the older fingerprint, which is just a digest in hex. A position with
// any other fingerprint matches no file.
func parsePosition(stored stream.Position) position {
	var m storedPosition
	data, _ := base64.RawURLEncoding.DecodeString(stored.Mark)
	n, err := binary.Decode(data, binary.LittleEndian, &m)
	if err != nil {
		digest, _ := hex.DecodeString(stored.Mark)
		copy(m.Digest[:], digest)
		n = len(data)
	}
	return position{place{stored.Offset, m.Digest, m.Opening}, m.Metadata, string(data[n:])}
}
