package offsetcsv_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint/admin/offsetcsv"
)

// FuzzRead checks that what is accepted reads the same once it is written plainly.
func FuzzRead(f *testing.F) {
	f.Add("g,orders,0,1234567\ng,orders,1,8")
	f.Add("\ufeffsep=;\r\n\"orders\";0;1.234.567\r\n;;\r\n\"orders\";1;8,00;\r\n")
	f.Add("Title\n| topic | partition | offset |\n+---+\n| a-b | 0 | 1 234 |\n(1 row)\n")
	f.Fuzz(func(t *testing.T, text string) {
		offsets, err := offsetcsv.Read(strings.NewReader(text))
		if err != nil {
			require.Regexp(t, `^(line [1-9]\d*: |it holds no offsets|it is not text)`, err.Error())
			return
		}
		var plain strings.Builder
		for p, offset := range offsets {
			fmt.Fprintf(&plain, "%s,%d,%d\n", p.Topic, p.Index, offset)
		}
		again, err := offsetcsv.Read(strings.NewReader(plain.String()))
		require.NoError(t, err)
		require.Equal(t, offsets, again)
	})
}
