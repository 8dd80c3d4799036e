package kafkawire

import (
	"bytes"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// A Codec is a kind of compression, numbered as in a batch's attributes.
type Codec int16

// The codecs that Kafka knows.
const (
	Uncompressed Codec = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

type deflater interface {
	io.WriteCloser
	Reset(io.Writer)
}

// deflaters has a pool of compressors for each codec. The options are constants, so setting them
// cannot fail.
var deflaters = map[Codec]*sync.Pool{
	Gzip: {New: func() any { return gzip.NewWriter(nil) }},
	LZ4: {New: func() any {
		w := lz4.NewWriter(nil)
		_ = w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)) // As Java's client does.
		return w
	}},
	Zstd: {New: func() any {
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
		return w
	}},
}

func compress(c Codec, data []byte) []byte {
	switch c {
	case Uncompressed:
		return data
	case Snappy:
		return snappy.Encode(nil, data)
	}
	w := deflaters[c].Get().(deflater)
	defer deflaters[c].Put(w)
	var packed bytes.Buffer // Writing to a buffer cannot fail.
	w.Reset(&packed)
	_, _ = w.Write(data)
	_ = w.Close()
	return packed.Bytes()
}
