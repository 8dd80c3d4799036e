package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/state"
)

// transfers is how many blobs of one segment are read or written at once.
const transfers = 4

// blobs returns the names of the segment's blobs, in order.
func (s Segment) blobs() []string {
	names := make([]string, (s.Bytes+state.MaxBlob-1)/state.MaxBlob)
	for i := range names {
		names[i] = s.blob(i)
	}
	return names
}

func (s Segment) blob(i int) string { return fmt.Sprintf("%s-%d", s.Name, i) }

func blobsOf(segments []Segment) (names []string) {
	for _, s := range segments {
		names = append(names, s.blobs()...)
	}
	return names
}

// eachBlob calls move with each blob's name and its part of data.
func (s Segment) eachBlob(data []byte, move func(name string, part []byte) error) error {
	var group errgroup.Group
	group.SetLimit(transfers)
	for i, name := range s.blobs() {
		part := data[i*state.MaxBlob : min((i+1)*state.MaxBlob, len(data))]
		group.Go(func() error { return move(name, part) })
	}
	return group.Wait()
}

// nextSegment returns a new segment name, which no other run can make.
func (c *Checkpoint) nextSegment() string {
	c.segments++
	return fmt.Sprintf("%d-%s-%d", c.manifest.Epoch, c.run, c.segments)
}

// writeSegment stores frames as a new segment. It copies them one blob at a time, since they may be
// all of an operator's state.
func (c *Checkpoint) writeSegment(ctx context.Context, frames []Frame, level int) (*Segment, error) {
	data, size := encodeFrames(frames)
	s := &Segment{
		Name:  c.nextSegment(),
		Bytes: size,
		First: slices.MinFunc(frames, ByTag).Tag,
		Last:  slices.MaxFunc(frames, ByTag).Tag,
		Level: level,
	}
	var group errgroup.Group
	group.SetLimit(transfers)
	for i, name := range s.blobs() {
		blob := data.take(min(state.MaxBlob, size-i*state.MaxBlob))
		s.Checksum = crc32.Update(s.Checksum, crcTable, blob)
		if size <= recentBytes {
			c.recent.add(name, blob)
		}
		group.Go(func() error { return c.put(ctx, name, blob) })
	}
	return s, group.Wait()
}

func (c *Checkpoint) put(ctx context.Context, name string, data []byte) error {
	return c.retry(ctx, func() error { return c.store.Put(ctx, c.job, name, data) })
}

// A rope is a sequence of bytes that is held in several slices.
type rope [][]byte

// take removes the first n bytes, and returns a copy of them.
func (r *rope) take(n int) []byte {
	taken := make([]byte, n)
	for rest := taken; len(rest) > 0; {
		first := &(*r)[0]
		copied := copy(rest, *first)
		rest, *first = rest[copied:], (*first)[copied:]
		if len(*first) == 0 {
			*r = (*r)[1:]
		}
	}
	return taken
}

func encodeFrames(frames []Frame) (data rope, size int) {
	var headers codec.Writer
	for _, frame := range frames {
		start := len(headers.Bytes)
		headers.Int(frame.Tag)
		headers.Uint(uint64(len(frame.Data)))
		data = append(data, headers.Bytes[start:], frame.Data)
		size += len(frame.Data)
	}
	return data, size + len(headers.Bytes)
}

// readBytes returns the bytes of a segment, having verified its checksum.
func (c *Checkpoint) readBytes(ctx context.Context, s Segment) ([]byte, error) {
	data, err := c.readBlobs(ctx, s)
	if errors.Is(err, ErrCorrupt) && c.owner { // A later owner may have freed the blob.
		err = cmp.Or(c.Confirm(ctx), err)
	}
	if err != nil {
		return nil, err
	}
	if checksum(data) != s.Checksum {
		return nil, Corruptf("segment %s fails its checksum", s.Name)
	}
	return data, nil
}

// trustedBytes is the most that is allocated for a segment just because the manifest gives that
// size. For a larger segment, the last blob is read first to show that the size is real.
const trustedBytes = 16 << 20

func (c *Checkpoint) readBlobs(ctx context.Context, s Segment) ([]byte, error) {
	read := func(name string, part []byte) error {
		return c.retry(ctx, func() error { return c.readBlob(ctx, name, part) })
	}
	if s.Bytes > trustedBytes {
		last := (s.Bytes - 1) / state.MaxBlob
		if err := read(s.blob(last), make([]byte, s.Bytes-last*state.MaxBlob)); err != nil {
			return nil, err
		}
	}
	data := make([]byte, s.Bytes)
	return data, s.eachBlob(data, read)
}

func (c *Checkpoint) readSegment(ctx context.Context, s Segment) ([]Frame, error) {
	data, err := c.readBytes(ctx, s)
	if err != nil {
		return nil, err
	}
	var frames []Frame
	r := codec.Reader{Bytes: data}
	for r.More() {
		frames = append(frames, Frame{Tag: r.Int(), Data: r.Blob()})
	}
	if r.Err != nil {
		return nil, Corruptf("segment %s cannot be decoded: %v", s.Name, r.Err)
	}
	return frames, nil
}

func (c *Checkpoint) readBlob(ctx context.Context, name string, into []byte) error {
	if blob, ok := c.recent.get(name); ok {
		copy(into, blob)
		return nil
	}
	blob, err := c.store.Get(ctx, c.job, name)
	switch {
	case errors.Is(err, state.ErrNotFound):
		return Corruptf("blob %s is missing", name)
	case err == nil && len(blob) != len(into):
		return Corruptf("blob %s has %d bytes, not %d", name, len(blob), len(into))
	}
	copy(into, blob)
	return err
}

// readFrames calls read with each live frame of a log. It reads one segment at a time.
func (c *Checkpoint) readFrames(ctx context.Context, log Log, read func(Frame) error) error {
	for _, s := range log.Segments {
		frames, err := c.readSegment(ctx, s)
		if err != nil {
			return err
		}
		for _, frame := range unexpired(frames, log.Expired) {
			if err := read(frame); err != nil {
				return err
			}
		}
	}
	return nil
}

// unexpired removes, in place, the frames with tags up to and including expired.
func unexpired(frames []Frame, expired int64) []Frame {
	return slices.DeleteFunc(frames, func(f Frame) bool { return f.Tag <= expired })
}

// writeChange stores a change's frames. It returns the log that a commit should
// publish, and the segments to delete once it has.
func (c *Checkpoint) writeChange(ctx context.Context, log Log, change Change) (_ Log, dropped []Segment, err error) {
	var added *Segment
	if frames := unexpired(slices.Clone(change.Frames), change.Expired); len(frames) > 0 {
		if added, err = c.writeSegment(ctx, frames, 0); err != nil {
			return log, nil, err
		}
	}
	log, dropped = log.with(change, added)
	for tail := log.mergeable(); tail != nil; tail = log.mergeable() {
		merged, err := c.merge(ctx, tail, log.Expired)
		if err != nil {
			return log, nil, err
		}
		dropped = append(dropped, tail...)
		log.Segments = append(log.Segments[:len(log.Segments)-len(tail)], *merged)
	}
	return log, dropped, nil
}

func (c *Checkpoint) merge(ctx context.Context, segments []Segment, expired int64) (*Segment, error) {
	frames, err := c.Frames(ctx, Log{Segments: segments, Expired: expired})
	if err != nil {
		return nil, err
	}
	if len(frames) == 0 {
		return nil, Corruptf("segment %s lacks the frames that the manifest lists for it", segments[0].Name)
	}
	return c.writeSegment(ctx, frames, segments[0].Level+1)
}
