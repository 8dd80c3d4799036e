package lines

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/htmlindex"
)

func format(t *testing.T, o Options) Format {
	t.Helper()
	f, err := o.Format()
	require.NoError(t, err)
	return f
}

func encoded(t *testing.T, name, text string) string {
	t.Helper()
	enc, err := htmlindex.Get(name)
	require.NoError(t, err)
	data, err := enc.NewEncoder().String(text)
	require.NoError(t, err)
	return data
}

func decode(t *testing.T, blocks iter.Seq2[Block, error]) (good []string, bad []BadLine) {
	t.Helper()
	for block, err := range blocks {
		require.NoError(t, err)
		require.NoError(t, block.Decode(make([]string, 0, 3),
			func(chunk []string) { good = append(good, chunk...) },
			func(line BadLine) error { bad = append(bad, line); return nil }))
	}
	return good, bad
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// choppy delivers data in reads of random sizes.
func choppy(rng *rand.Rand, data string) io.Reader {
	src, most := strings.NewReader(data), 1<<rng.IntN(14)
	return readerFunc(func(p []byte) (int, error) { return src.Read(p[:min(len(p), 1+rng.IntN(most))]) })
}

func randomText(rng *rand.Rand, pieces ...string) string {
	var text strings.Builder
	for range rng.IntN(1 << rng.IntN(12)) {
		text.WriteString(pieces[rng.IntN(len(pieces))])
	}
	return text.String()
}

var lineEnding = regexp.MustCompile("\r\n|\r|\n")

var wideLine = regexp.MustCompile(`^\x00?([^\x00][\x00-\x08])*$|^([\x00-\x08][^\x00])*\x00?$`)

// naiveWide reports whether a line's bytes look like those of UTF-16.
func naiveWide(line string) bool {
	var bytes []rune
	for i := range len(line) {
		bytes = append(bytes, rune(line[i]))
	}
	return strings.Contains(line, "\x00") && wideLine.MatchString(string(bytes))
}

func naiveLines(text string) (lines []string) {
	all := lineEnding.Split(text, -1)
	if all[len(all)-1] == "" {
		all = all[:len(all)-1]
	}
	return append(lines, all...)
}

func TestTextAsPeopleSaveIt(t *testing.T) {
	const clean = "热搜 go\n\nlast\n"
	for name, tc := range map[string]struct{ encoding, data string }{
		"clean":                {"", clean},
		"no final newline":     {"", "热搜 go\n\nlast"},
		"CRLF":                 {"", "热搜 go\r\n\r\nlast\r\n"},
		"lone CR":              {"", "热搜 go\r\rlast\r"},
		"mixed endings":        {"", "热搜 go\r\r\nlast\n"},
		"BOM":                  {"", bom + clean},
		"concatenated BOMs":    {"", bom + "热搜 go\n" + bom + "\n" + bom + "last\n" + bom},
		"UTF-16LE with BOM":    {"", encoded(t, "utf-16le", bom+"热搜 go\r\n\r\nlast")},
		"UTF-16BE with BOM":    {"", encoded(t, "utf-16be", bom+clean)},
		"UTF-16 by name":       {"UTF-16LE", encoded(t, "utf-16le", clean)},
		"GBK by name":          {"gb2312", encoded(t, "gbk", clean)},
		"a BOM beats the name": {"gbk", bom + clean},
	} {
		t.Run(name, func(t *testing.T) {
			for _, src := range []io.Reader{strings.NewReader(tc.data), iotest.OneByteReader(strings.NewReader(tc.data)), iotest.DataErrReader(strings.NewReader(tc.data))} {
				good, bad := decode(t, format(t, Options{Encoding: tc.encoding}).Blocks(src))
				assert.Equal(t, []string{"热搜 go", "", "last"}, good)
				assert.Empty(t, bad)
			}
		})
	}
}

func TestANULInsideALineIsText(t *testing.T) {
	want := []string{"a\x00b", "key\x00value\x00", "\x00after a C string", "\x00\x00\x00after a crash", "热\x00搜"}
	good, bad := decode(t, format(t, Options{}).Blocks(strings.NewReader(strings.Join(want, "\n"))))
	assert.Equal(t, want, good)
	assert.Empty(t, bad)
}

func TestUnmarkedUTF16IsNeverTakenForText(t *testing.T) {
	for _, name := range []string{"utf-16le", "utf-16be"} {
		for _, text := range []string{"one two\r\n\r\n3\r\n", "1\n2\n", "привет мир\nпока\n"} {
			good, bad := decode(t, format(t, Options{}).Blocks(strings.NewReader(encoded(t, name, text))))
			assert.Empty(t, good, "%s %q", name, text)
			require.NotEmpty(t, bad)
			assert.ErrorContains(t, bad[0].Err, "UTF-16")
		}
	}
}

func TestEmptyInputHasNoLines(t *testing.T) {
	for _, data := range []string{"", bom, "\xff\xfe"} {
		good, bad := decode(t, format(t, Options{}).Blocks(strings.NewReader(data)))
		assert.Empty(t, good)
		assert.Empty(t, bad)
	}
}

func TestMatchesNaiveSplitterWhereverReadsEnd(t *testing.T) {
	for seed := range uint64(600) {
		rng := rand.New(rand.NewPCG(seed, 0))
		name := []string{"utf-8", "utf-16le", "utf-16be", "gb18030"}[seed%4]
		// In UTF-16, 上 and 不 hold the bytes LF and CR, and 一 a zero to pair them with.
		pieces := []string{"a", "word ", "上", "不", "一", "😀", "\ufffd", "\x00", "\n", "\n", "\r", "\r\n"}
		text := randomText(rng, pieces[:9+rng.IntN(4)]...)
		limit := []int{1 + rng.IntN(40), DefaultMaxLine}[rng.IntN(2)]
		data := encoded(t, name, text)
		if name == "utf-8" {
			text = strings.ReplaceAll(text, "不", "\xe4\xb8")
			data = text
		}

		var want []string
		for _, line := range naiveLines(text) {
			if utf8.ValidString(line) && !naiveWide(line) && len(encoded(t, name, line)) <= limit {
				want = append(want, line)
			}
		}
		good, bad := decode(t, format(t, Options{name, limit}).Blocks(choppy(rng, data)))
		require.Equal(t, want, good, "seed %d", seed)
		require.Len(t, bad, len(naiveLines(text))-len(want), "seed %d", seed)
	}
}

func TestSectionResumesAfterAnyBlock(t *testing.T) {
	f := format(t, Options{})
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		text := randomText(rng, "a", "上", "一", "\n", "\r", "\r\n") + "\n"
		data := encoded(t, []string{"utf-8", "utf-16le", "utf-16be"}[seed%3], bom+text)

		var got []string
		for block, err := range f.Blocks(choppy(rng, data)) {
			require.NoError(t, err)
			good, _ := decode(t, f.Section(File{ReaderAt: strings.NewReader(data)}, block.From, block.Until))
			require.Len(t, good, block.Count(), "seed %d", seed)
			got = append(got, good...)
		}
		require.Equal(t, naiveLines(text), got, "seed %d", seed)
	}
}

func TestBadLinesGivePlaceAndRemedy(t *testing.T) {
	for name, tc := range map[string]struct {
		options Options
		data    string
		index   int
		offset  int64
		kind    error
		message string
	}{
		"Latin-1":         {Options{}, "ok\r\n\ufffdcaf\xe9\n", 1, 10, ErrInvalidText, "not UTF-8; .*WithEncoding"},
		"half a BOM":      {Options{}, "\xef\xbb", 0, 0, ErrInvalidText, "not UTF-8"},
		"gzip":            {Options{}, "\x1f\x8b\x08\x00", 0, 1, ErrInvalidText, "compressed"},
		"unmarked UTF-16": {Options{}, "h\x00i\x00", 0, 1, ErrInvalidText, `NUL.*WithEncoding\("utf-16le"\)`},
		"bad GBK":         {Options{Encoding: "gbk"}, "ok\n\xc8\xc8\xc8\n", 1, 5, ErrInvalidText, "not GBK"},
		"lone surrogate":  {Options{}, "\xff\xfea\x00\x00\xd8\n\x00", 0, 4, ErrInvalidText, "not UTF-16LE"},
		"half a unit":     {Options{}, "\xff\xfea\x00b", 0, 4, ErrInvalidText, "not UTF-16LE"},
		"too long":        {Options{MaxLine: 3}, "abc\r\nabcd\n", 0, 5, ErrTooLong, "over 3 bytes; .*WithMaxLine"},
	} {
		t.Run(name, func(t *testing.T) {
			_, bad := decode(t, format(t, tc.options).Blocks(strings.NewReader(tc.data)))
			require.Len(t, bad, 1)
			assert.Equal(t, tc.index, bad[0].Index)
			assert.Equal(t, tc.offset, bad[0].Offset)
			require.ErrorIs(t, bad[0].Err, tc.kind)
			assert.Regexp(t, tc.message, bad[0].Err.Error())
		})
	}
}

func TestBadOptions(t *testing.T) {
	for options, message := range map[Options]string{
		{Encoding: "klingon"}:     `unknown encoding "klingon"; use a name such as`,
		{Encoding: "iso-2022-kr"}: "unknown encoding",
		{MaxLine: -1}:             "WithMaxLine",
	} {
		_, err := options.Format()
		assert.ErrorContains(t, err, message)
	}
}

func TestShortFirstLineDoesNotWaitForMore(t *testing.T) {
	for _, data := range []string{"\n", "a\n", "a\r"} {
		src := io.MultiReader(strings.NewReader(data), iotest.ErrReader(errors.New("read again")))
		for block, err := range format(t, Options{}).Blocks(src) {
			require.NoError(t, err)
			assert.Equal(t, 1, block.Count())
			break
		}
	}
}

// largestBuffer reads data in pieces of at most n bytes, and returns the most
// room that any read was offered.
func largestBuffer(t *testing.T, o Options, data string, n int) (largest int, good []string) {
	t.Helper()
	src := strings.NewReader(data)
	good, _ = decode(t, format(t, o).Blocks(readerFunc(func(p []byte) (int, error) {
		largest = max(largest, len(p))
		return src.Read(p[:min(len(p), n)])
	})))
	return largest, good
}

func TestBufferFollowsTheSender(t *testing.T) {
	data := strings.Repeat("a short line\n", 50_000)
	slow, _ := largestBuffer(t, Options{}, data, 100)
	fast, _ := largestBuffer(t, Options{}, data, len(data))
	assert.Equal(t, minBuffer, slow)
	assert.InDelta(t, maxBuffer, fast, 13)
}

func TestLongLines(t *testing.T) {
	// Rescanning or recopying the line on every read would take many minutes.
	long := strings.Repeat("x", 4<<20)
	_, good := largestBuffer(t, Options{}, long+"\nnext", 16)
	assert.Equal(t, []string{long, "next"}, good)

	largest, good := largestBuffer(t, Options{MaxLine: 1000}, long+"\nnext", len(long))
	assert.Equal(t, []string{"next"}, good)
	assert.LessOrEqual(t, largest, maxBuffer)
}

func TestNoAllocationPerLine(t *testing.T) {
	f, scratch := format(t, Options{}), make([]string, 0, 256)
	for _, ending := range []string{"\n", "\r\n"} {
		t.Run(fmt.Sprintf("%q", ending), func(t *testing.T) {
			data := bytes.Repeat([]byte("热搜 go"+ending), 100_000)
			assert.Less(t, testing.AllocsPerRun(1, func() {
				for block, err := range f.Blocks(bytes.NewReader(data)) {
					assert.NoError(t, err)
					assert.NoError(t, block.Decode(scratch, func([]string) {}, nil))
				}
			}), 50.0)
		})
	}
}
