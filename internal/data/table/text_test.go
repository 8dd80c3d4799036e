package table

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryByteOfALongStringCounts(t *testing.T) {
	for n := maxInline + 1; n <= maxMedium+20; n++ {
		text := bytes.Repeat([]byte("k"), n)
		original := string(text)
		require.True(t, longEqual(original, string(text)))
		for i := range text {
			text[i]++
			require.False(t, longEqual(original, string(text)), "byte %d of %d", i, n)
			require.NotEqual(t, longCode(original), longCode(string(text)), "byte %d of %d", i, n)
			text[i]--
		}
	}
}
