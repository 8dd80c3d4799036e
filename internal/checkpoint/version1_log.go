package checkpoint

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/state"
)

// One segment of a version 1 log, and even one frame, may have all of an operator's state. So this
// file reads and copies them a piece at a time.

// readLog calls add with the rows of an entry's unsorted log, oldest first. A segment's checksum is
// verified only after its rows, so after an error the caller must discard them all.
func (c *Checkpoint) readLog(ctx context.Context, e *Entry, add func(*sst.Row) error) error {
	l := logReader{keys: e.Layout.Key.Raw(), values: e.Layout.Value.Raw(), kind: e.Layout.Kind, horizon: e.Rows.Horizon, add: add}
	for _, s := range e.Unsorted {
		if err := c.streamSegment(ctx, s.Ref, l.readSegment); err != nil {
			return err
		}
	}
	return nil
}

// copyLog copies a segment that from can read, a blob at a time.
func (e *Editor) copyLog(ctx context.Context, from *Editor, ref segment.Ref) (segment.Ref, error) {
	copied := segment.Ref{Name: fmt.Sprintf("%d-%s-1", e.manifest.Epoch, RandomID()), Bytes: ref.Bytes, Checksum: ref.Checksum}
	return copied, from.streamSegment(ctx, ref, func(in *segmentStream) error {
		for i, name := range copied.Blobs() {
			blob := make([]byte, min(state.MaxBlob, ref.Bytes-i*state.MaxBlob))
			if _, err := io.ReadFull(in, blob); err != nil {
				return err
			}
			if err := e.retry(ctx, func() error { return e.store.Put(ctx, e.job, name, blob) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// A segmentStream reads a segment from its start to its end.
type segmentStream struct {
	ctx      context.Context
	segment  *segment.Segment
	offset   int
	checksum uint32
	err      error // from the store
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (s *segmentStream) Read(into []byte) (int, error) {
	if s.offset == s.segment.Bytes {
		return 0, io.EOF
	}
	into = into[:min(len(into), s.segment.Bytes-s.offset)]
	if s.err = s.segment.ReadAt(s.ctx, into, s.offset); s.err != nil {
		return 0, s.err
	}
	s.offset, s.checksum = s.offset+len(into), crc32.Update(s.checksum, castagnoli, into)
	return len(into), nil
}

// streamSegment calls read, which must read all of a segment, and then verifies the checksum.
func (c *Checkpoint) streamSegment(ctx context.Context, ref segment.Ref, read func(*segmentStream) error) error {
	in := &segmentStream{ctx: ctx, segment: c.segments.Open(ref)}
	defer in.segment.Release()
	err := read(in)
	if in.offset == ref.Bytes && in.checksum != ref.Checksum {
		return segment.Corruptf("segment %s fails its checksum", ref.Name)
	}
	return cmp.Or(in.err, err)
}

// A logReader makes rows of the frames of one log.
type logReader struct {
	keys, values *codec.Codec[string]
	kind         Kind
	horizon      int64
	add          func(*sst.Row) error

	segment string
	rows    uint64
	held    []byte // the part of a frame that has been read, and is not in any row yet
}

// pieceBytes is how much of a frame is read at once, unless one row has more.
const pieceBytes = 64 << 10

func (l *logReader) readSegment(from *segmentStream) error {
	l.segment = from.segment.Name
	for in := bufio.NewReaderSize(from, pieceBytes); ; {
		if _, err := in.Peek(1); err != nil { // The stream keeps any error but the end.
			return nil
		}
		tag, tagErr := binary.ReadVarint(in)
		size, err := binary.ReadUvarint(in)
		if tagErr != nil || err != nil || size > uint64(from.segment.Bytes) {
			return l.undecodable()
		}
		if err := l.readFrame(in, tag, int(size)); err != nil {
			return err
		}
	}
}

func (l *logReader) undecodable() error {
	return segment.Corruptf("segment %s cannot be decoded", l.segment)
}

// readFrame leaves a frame of a write-ahead log whole, since skips refer to offsets within one.
func (l *logReader) readFrame(in io.Reader, tag int64, left int) error {
	for left > 0 {
		have, n := len(l.held), min(left, max(pieceBytes, len(l.held)))
		l.held, left = slices.Grow(l.held, n)[:have+n], left-n
		if _, err := io.ReadFull(in, l.held[have:]); err != nil {
			return l.undecodable()
		}
		if tag <= l.horizon {
			l.held = l.held[:0]
		} else if left == 0 || l.kind != Source {
			if err := l.addHeld(tag); err != nil {
				return err
			}
		}
	}
	if len(l.held) > 0 {
		return l.undecodable()
	}
	return nil
}

// addHeld adds the whole rows among the bytes that are held, and keeps the rest.
func (l *logReader) addHeld(tag int64) error {
	rest := l.held
	for frame := (codec.Reader{Bytes: rest}); frame.More(); rest = frame.Bytes {
		row := l.read(tag, &frame)
		if frame.Err != nil {
			break
		}
		if row.Key == nil { // The sub-key sorts before those of any batch, and no other shard has it.
			l.rows++
			row.Sub = append(binary.BigEndian.AppendUint64(make([]byte, 8), l.rows), l.segment...)
		}
		if err := l.add(&row); err != nil {
			return err
		}
	}
	l.held = append(l.held[:0], rest...)
	return nil
}

// read takes one row from a frame.
func (l *logReader) read(tag int64, frame *codec.Reader) sst.Row {
	row := sst.Row{Tag: tag}
	switch l.kind {
	case KeyedState:
		row = l.readKeyedState(frame)
	case KeyedWindow:
		row.Key = next(l.keys, frame)
		row.Value = next(l.values, frame)
	case WaitingRoom:
		row.Tag, row.Value = nextRun(frame, func(r *codec.Reader) int64 { return WaitingTag(stampCodec.Read(r).At) })
	case RecordWindow:
		_, row.Value = nextRun(frame, func(r *codec.Reader) int64 { l.values.Read(r); return tag })
	default:
		row.Value, frame.Bytes = frame.Bytes, nil
	}
	return row
}

var stampCodec = mustCodec[struct{ At int64 }]()

func (l *logReader) readKeyedState(frame *codec.Reader) (row sst.Row) {
	const hasValue, hasTimes = 1, 2
	row.Key = next(l.keys, frame)
	flags := frame.Uint()
	if flags&hasValue != 0 {
		row.Value = next(l.values, frame)
	}
	if flags&hasTimes != 0 {
		row.Touched, row.Timer = frame.Int(), frame.Int()
		row.Wake = row.Timer
	}
	return row
}

// next returns the bytes of the next value.
func next(c *codec.Codec[string], r *codec.Reader) []byte {
	before := r.Bytes
	c.Read(r)
	return before[:len(before)-len(r.Bytes)]
}

// nextRun returns the next whole records that have one tag, and that tag. Read takes a record and
// returns its tag.
func nextRun(frame *codec.Reader, read func(*codec.Reader) int64) (tag int64, records []byte) {
	all := frame.Bytes
	for tag = read(frame); frame.More(); {
		ahead := *frame
		if read(&ahead) != tag || ahead.Err != nil {
			break
		}
		*frame = ahead
	}
	return tag, all[:len(all)-len(frame.Bytes)]
}
