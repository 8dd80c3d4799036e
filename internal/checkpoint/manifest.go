// Package checkpoint is the format of a job's checkpoint and the protocol that
// changes it, written once above state.Store. docs/checkpoints.md draws both.
//
// The store's head holds the manifest. It refers to segments, which hold the
// operators' state and are written first, so swapping the head is the only
// commit point.
package checkpoint

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/weirstream/weir/state/codec"
)

// Version is the format that this package writes, and the newest it reads.
const Version = 1

// ErrCorrupt marks a checkpoint with a piece that is missing or damaged.
var ErrCorrupt = errors.New("the checkpoint is damaged")

// A Manifest is the root of a checkpoint. Field names are part of the format.
type Manifest struct {
	// Identity is random, and fixed when the checkpoint is first made.
	Identity string
	// Epoch counts the runs that have owned the checkpoint, and Run is the
	// random id of the latest.
	Epoch int64
	Run   string
	// Serial counts swaps, so that no two heads are equal.
	Serial int64
	// Last is the last batch that was committed.
	Last Stamp
	// Intent is the batch after Last, if its output may have begun.
	Intent *Intent
	// Entries holds what each source and stateful operator stores, by name.
	Entries map[string]*Entry
}

// A Stamp identifies a batch.
type Stamp struct {
	ID int64
	// Time is the batch's tick, in nanoseconds since the Unix epoch.
	Time int64
	// Closes is set on the last batch of a tick.
	Closes bool
}

// An Intent is all that a batch depends on beside state.
type Intent struct {
	Stamp  Stamp
	Inputs map[string]Input // by source
}

// An Input is what a batch took from one source.
type Input struct {
	Ranges []Range
	// Journal is the tag of the last saved frame that the batch took, or zero.
	Journal int64
}

// A Range moves a partition from one position to another, or forgets it.
type Range struct {
	Partition   string
	From, Until Position
	Forget      bool
}

// A Position is a place in a partition.
type Position struct {
	Offset int64
	Mark   string
}

// An Entry is what is stored under one name.
type Entry struct {
	Layout    Layout
	Positions map[string]Position
	Log       Log
}

const magic = "WEIR"

var (
	crcTable = crc32.MakeTable(crc32.Castagnoli)

	manifestCodec = func() *codec.Codec[Manifest] {
		c, err := codec.For[Manifest]()
		if err != nil {
			panic(err)
		}
		return c
	}()
)

func checksum(data []byte) uint32 { return crc32.Checksum(data, crcTable) }

// encode lays a head out as: magic, version, manifest, checksum of all three.
func (m *Manifest) encode() ([]byte, error) {
	w := codec.Writer{Bytes: []byte(magic)}
	w.Uint(Version)
	manifestCodec.Write(&w, *m)
	return binary.LittleEndian.AppendUint32(w.Bytes, checksum(w.Bytes)), w.Err
}

func decodeManifest(head []byte) (Manifest, error) {
	end := len(head) - crc32.Size
	if end < len(magic) || !bytes.HasPrefix(head, []byte(magic)) {
		return Manifest{}, corrupt("its manifest is cut short, or is not Weir's")
	}
	if checksum(head[:end]) != binary.LittleEndian.Uint32(head[end:]) {
		return Manifest{}, corrupt("its manifest fails its checksum")
	}
	r := codec.Reader{Bytes: head[len(magic):end]}
	if version := r.Uint(); version > Version {
		return Manifest{}, fmt.Errorf("the checkpoint has format version %d, and this program reads up to %d; build it with a newer Weir", version, Version)
	}
	m := manifestCodec.Read(&r)
	if r.Err != nil {
		return Manifest{}, corrupt("its manifest cannot be decoded: %v", r.Err)
	}
	return m, nil
}

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s; restore it from a backup, or start afresh under another job name", ErrCorrupt, fmt.Sprintf(format, args...))
}
