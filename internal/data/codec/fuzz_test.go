package codec_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/data/codec"
)

type everything struct {
	Name     string
	Weight   float64
	Data     []byte
	Seen     time.Time
	Counts   map[string]int16
	Children []*everything
}

// FuzzRead holds Read, Raw and Decode to one view of any bytes.
func FuzzRead(f *testing.F) {
	c, err := codec.For[everything]()
	require.NoError(f, err)
	var w codec.Writer
	c.Write(&w, everything{"a\xff", 1.5, []byte{1}, time.Unix(1e9, 5).UTC(), map[string]int16{"n": -3}, []*everything{nil, {}}})
	f.Add(w.Bytes)
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1})
	f.Fuzz(func(t *testing.T, data []byte) {
		readsAlike[everything](t, data)
		readsAlike[int8](t, data)
		readsAlike[struct{}](t, data)
		decodesAlike[string](t, data)
		decodesAlike[[]byte](t, data)
		decodesAlike[bool](t, data)
		decodesAlike[int64](t, data)
		decodesAlike[uint64](t, data)
		decodesAlike[float64](t, data)
	})
}

// readsAlike checks that Raw takes the bytes that Read does, and that what was
// read can be written and comes back. It returns the value in both forms.
func readsAlike[T any](t *testing.T, data []byte) (value T, raw string, ok bool) {
	c, err := codec.For[T]()
	require.NoError(t, err)
	typed, untyped := codec.Reader{Bytes: data}, codec.Reader{Bytes: data}
	value, raw = c.Read(&typed), c.Schema.Raw().Read(&untyped)
	if typed.Err != nil {
		require.False(t, typed.More())
		return value, raw, false
	}
	require.Equal(t, typed, untyped)
	require.True(t, bytes.HasPrefix(data, []byte(raw)))
	var first, second codec.Writer
	c.Write(&first, value)
	if first.Err == nil { // a time may be out of range
		r := codec.Reader{Bytes: first.Bytes}
		c.Write(&second, c.Clone(c.Read(&r)))
		require.NoError(t, r.Err)
		require.Equal(t, first.Bytes, second.Bytes)
	}
	return value, raw, true
}

func decodesAlike[T any](t *testing.T, data []byte) {
	if value, raw, ok := readsAlike[T](t, data); ok {
		c, _ := codec.For[T]()
		decoded, err := c.Schema.Decode(raw)
		require.NoError(t, err)
		require.Equal(t, fmt.Sprint(value), fmt.Sprint(decoded))
	}
}
