package kafkawire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// ErrTooLarge is wrapped by the error for a record batch that expands past [Decoder.MaxBatchBytes].
var ErrTooLarge = errors.New("it expands past the limit")

// An inflater holds the decompressors and buffers, which are too costly to create for each batch.
type inflater struct {
	scratch bytes.Buffer
	source  bytes.Reader
	gzip    gzip.Reader
	lz4     *lz4.Reader
	zstd    *zstd.Decoder
}

var inflaters = sync.Pool{New: func() any {
	// With a nil reader, only a bad option can fail. A decoder with a concurrency of one starts no
	// goroutines, so it need not be closed.
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	return &inflater{lz4: lz4.NewReader(nil), zstd: decoder}
}}

// decompress returns data expanded into a new buffer of at most limit bytes.
func decompress(c Codec, data []byte, limit int) ([]byte, error) {
	limit = min(limit, math.MaxInt32) // No batch is larger.
	in := inflaters.Get().(*inflater)
	defer inflaters.Put(in)
	defer in.source.Reset(nil) // Otherwise the pool would keep the whole response alive.

	expanded, err := in.inflate(c, data, limit)
	switch {
	case errors.Is(err, xerial.ErrDstTooSmall), len(expanded) > limit:
		return nil, fmt.Errorf("%w of %d bytes", ErrTooLarge, limit)
	case err != nil:
		return nil, corrupt(err.Error())
	}
	return bytes.Clone(expanded), nil
}

// inflate expands data into scratch, and gives up soon after limit bytes.
func (in *inflater) inflate(c Codec, data []byte, limit int) ([]byte, error) {
	in.scratch.Reset()
	if c == Snappy {
		return in.inflateSnappy(data, limit)
	}
	in.source.Reset(data)
	reader, err := in.open(c)
	if err != nil {
		return nil, err
	}
	_, err = in.scratch.ReadFrom(io.LimitReader(reader, int64(limit)+1))
	return in.scratch.Bytes(), err
}

func (in *inflater) open(c Codec) (io.Reader, error) {
	switch c {
	case Gzip:
		return &in.gzip, in.gzip.Reset(&in.source)
	case LZ4:
		in.lz4.Reset(&in.source)
		return in.lz4, nil
	case Zstd:
		return in.zstd, in.zstd.Reset(&in.source)
	}
	return nil, fmt.Errorf("its compression, number %d, is unknown", c)
}

// inflateSnappy reads both raw Snappy data and the framing of Kafka's Java client. Neither can be
// read as a stream, so it grows scratch until the result fits.
func (in *inflater) inflateSnappy(data []byte, limit int) ([]byte, error) {
	for room := len(data); ; room = 2 * in.scratch.Cap() {
		in.scratch.Grow(min(room, limit))
		expanded, err := xerial.DecodeCapped(in.scratch.AvailableBuffer(), data)
		if !errors.Is(err, xerial.ErrDstTooSmall) || in.scratch.Cap() >= limit {
			return expanded, err
		}
	}
}
