package lines

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPlainPrefixStopsWhereItsPortableTwinDoes(t *testing.T) {
	text := []byte(strings.Repeat("a", 200))
	if plainPrefix(string(text)) == 0 { // no vectors, so nothing is known to be plain
		text = text[:63]
	}
	for at := range text {
		for c := range 256 {
			text[at] = byte(c)
			require.Equal(t, plainPrefixPortable(string(text)), plainPrefix(string(text)), "byte %#x at %d", c, at)
		}
		text[at] = 'a'
	}
}
