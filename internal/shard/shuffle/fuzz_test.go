package shuffle

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint"
)

func FuzzLabel(f *testing.F) {
	f.Add(label{"series", Subject{7, 1}, 2, 0, 1}.encode())
	f.Fuzz(func(t *testing.T, key []byte) {
		m := NewInbox(nil, 0, "series", 0, checkpoint.Position{})
		m.file(Record{Key: key})
		l, ok := decodeLabel(key)
		require.Equal(t, ok && l.series == "series" && l.Batch > 0 && l.fragment == 0 && l.fragments == 1, m.Has(l.Subject, l.sender))
		again, ok := decodeLabel(l.encode())
		require.True(t, ok)
		require.Equal(t, l, again)
	})
}

// FuzzFragments checks that the first sending of a message wins, whatever its size and
// wherever a record of another sender falls.
func FuzzFragments(f *testing.F) {
	text := make([]byte, 3*FragmentSize)
	for i := range text {
		text[i] = byte(i % 251)
	}
	f.Add(uint32(FragmentSize), uint32(2*FragmentSize+1), uint8(1), []byte{})
	f.Add(uint32(0), uint32(FragmentSize), uint8(0), label{"series", Subject{1, 0}, 1, 0, 1}.encode())
	f.Fuzz(func(t *testing.T, size, resentSize uint32, at uint8, foreign []byte) {
		l := label{series: "series", Subject: Subject{Batch: 1}}
		want := text[:size%(3*FragmentSize)]
		records := l.cut(l.cut(nil, 0, want), 0, text[1:][:resentSize%(3*FragmentSize)])
		if other, ok := decodeLabel(foreign); !ok || other.sender != l.sender {
			records = slices.Insert(records, int(at)%len(records), Record{Key: foreign, Value: foreign})
		}
		m := NewInbox(nil, 0, l.series, 0, checkpoint.Position{})
		for _, r := range records {
			require.LessOrEqual(t, len(r.Value), FragmentSize)
			m.file(r)
		}
		require.True(t, m.Has(l.Subject, l.sender))
		got, err := m.Receive(t.Context(), l.Subject, l.sender)
		require.NoError(t, err)
		require.True(t, bytes.Equal(want, got))
	})
}
