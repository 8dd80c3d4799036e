package entry_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/codec"
)

// FuzzRawCopy checks that entries mean the same once a program that lacks their
// types has copied them, as a reshard does.
func FuzzRawCopy(f *testing.F) {
	keys, err := codec.ForKey[string]()
	require.NoError(f, err)
	values, err := codec.For[int64]()
	require.NoError(f, err)
	f.Add([]byte("\x01a\x03\x02\x04\x06\x01b\x00\x01c\x02\x00\x08"), false)
	f.Add([]byte("\x01a\x02\x01b"), true)
	f.Fuzz(func(t *testing.T, data []byte, bare bool) {
		typed := &entry.Codec[string, int64]{Keys: keys, Values: values, Bare: bare}
		raw := &entry.Codec[string, string]{Keys: keys.Schema.Raw(), Values: values.Schema.Raw(), Bare: bare}
		want, wantErr := rewrite(typed, data)
		copied, err := rewrite(raw, data)
		require.Equal(t, wantErr, err)
		if err != nil {
			return
		}
		got, err := rewrite(typed, copied)
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

func rewrite[V any](c *entry.Codec[string, V], data []byte) ([]byte, error) {
	r, w := codec.Reader{Bytes: data}, codec.Writer{}
	for r.More() {
		key, state := c.Read(&r)
		c.Write(&w, key, state)
	}
	return w.Bytes, r.Err
}
