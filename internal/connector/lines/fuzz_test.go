package lines

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// FuzzLines checks that neither the size of reads nor a restart changes the lines,
// and that those of UTF-8 are the naive splitter's.
func FuzzLines(f *testing.F) {
	encodings := []string{"utf-8", "utf-16le", "utf-16be", "gb18030", "shift_jis", "windows-1252"}
	f.Add("one\r\ntwo\r\r\xff\n\x00\nmuch too long\nlast", uint8(0), uint8(8), uint64(1))
	f.Add("\xff\xfea\x00\r\x00\n\x00\n\x4eb", uint8(3), uint8(0), uint64(2))
	f.Fuzz(func(t *testing.T, data string, encoding, limit uint8, seed uint64) {
		text := format(t, Options{encodings[int(encoding)%len(encodings)], int(limit)})
		want, wantBad := decode(t, text.Blocks(strings.NewReader(data)))
		rng := rand.New(rand.NewPCG(seed, 0))
		good, bad := decode(t, text.Blocks(choppy(rng, data)))
		require.Equal(t, want, good)
		require.Len(t, bad, len(wantBad))
		require.Equal(t, want, withRestart(t, text, rng, data))
		if charset, _ := text.charset.orFromBOM(data); charset.encoding == nil && !strings.Contains(data, bom) {
			require.Equal(t, naiveGood(data, text.maxLine), want)
		}
	})
}

// withRestart reads up to the end of some block, and goes on with a new reader.
func withRestart(t *testing.T, text Format, rng *rand.Rand, data string) []string {
	var cut int64
	for block, err := range text.Blocks(choppy(rng, data)) {
		require.NoError(t, err)
		if rng.IntN(2) == 0 {
			cut = block.Until
		}
	}
	before, _ := decode(t, text.Section(File{ReaderAt: strings.NewReader(data)}, 0, cut))
	after, _ := decode(t, text.Section(File{ReaderAt: strings.NewReader(data)}, cut, int64(len(data))))
	return append(before, after...)
}

func naiveGood(data string, limit int) (good []string) {
	for _, line := range naiveLines(data) {
		if utf8.ValidString(line) && !naiveWide(line) && len(line) <= limit {
			good = append(good, line)
		}
	}
	return good
}
