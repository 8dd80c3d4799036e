package lines

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLongLinesShareTheirRoom(t *testing.T) {
	for _, encoding := range []string{"utf-8", "utf-16le"} {
		long := strings.Repeat("x", 4*shortLine)
		start, text := encoded(t, encoding, long), encoded(t, encoding, "a\n"+long+"\nb\n")
		f := format(t, Options{Encoding: encoding, MaxLine: len(start)}).Sharing(0)
		// whileHeld calls then while a reader is in the middle of a long line.
		whileHeld := func(then func()) {
			pause := readerFunc(func([]byte) (int, error) { then(); return 0, io.EOF })
			good, _ := decode(t, f.Blocks(io.MultiReader(strings.NewReader(start), pause)))
			assert.Len(t, good, 1)
		}
		whileHeld(func() {
			whileHeld(func() {
				good, bad := decode(t, f.Blocks(strings.NewReader(text)))
				assert.Equal(t, []string{"a", "b"}, good)
				require.Len(t, bad, 1)
				assert.ErrorIs(t, bad[0].Err, ErrTooLong)
				assert.ErrorContains(t, bad[0].Err, "that senders share")
			})
			good, _ := decode(t, f.Blocks(strings.NewReader(text)))
			assert.Len(t, good, 3)
		})
		assert.Zero(t, f.room.used.Load())
	}
}
