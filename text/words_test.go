package text

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func ExampleAppendWords() {
	fmt.Printf("%q\n", AppendWords(nil, " to be\tor　不是 "))
	// Output: ["to" "be" "or" "不是"]
}

func requireFields(t *testing.T, line string) {
	t.Helper()
	require.Equal(t, append([]string{"kept"}, strings.Fields(line)...), AppendWords([]string{"kept"}, line), "%q", line)
}

func TestEverySpaceSplitsAtEveryPlaceInASpan(t *testing.T) {
	for r := range unicode.MaxRune {
		if !unicode.IsSpace(r) {
			continue
		}
		for at := range 3 * span {
			requireFields(t, strings.Repeat("a", at)+string(r)+"b")
			requireFields(t, strings.Repeat(" ", at)+string(r)+"b"+string(r))
		}
	}
}

func TestNoOtherRuneSplits(t *testing.T) {
	for r := range rune(0x11000) {
		if line := "a" + string(r) + "b"; !unicode.IsSpace(r) && len(AppendWords(nil, line)) != 1 {
			t.Fatalf("%q was split", line)
		}
	}
}

func TestRandomLinesMatchFields(t *testing.T) {
	pieces := []string{"a", "word", " ", "  ", "\t", "\r\n", "\u3000", "\u0085", "\u00a0", "\u2003", "山川", "。", "—", "\xe3", "\xe3\x80", "\x80", "\x00", strings.Repeat("x", 70)}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		var line strings.Builder
		for range random.IntN(60) {
			line.WriteString(pieces[random.IntN(len(pieces))])
		}
		requireFields(t, line.String())
	}
}

// The text crosses pages, so every way of meeting the end of one is tried.
func TestClassifyMatchesItsPortableTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	data := make([]byte, 3*4096)
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	all := string(data)
	for start := range len(all) - 70 {
		for _, n := range []int{1, 31, 32, 33, 63, 64, 70} {
			wantSpaces, wantLeads := classifyPortable(all[start : start+n])
			if spaces, leads := classify(all[start : start+n]); spaces != wantSpaces || leads != wantLeads {
				t.Fatalf("%q: got %x and %x, want %x and %x", all[start:start+n], spaces, leads, wantSpaces, wantLeads)
			}
		}
	}
}

func TestAppendWordsDoesNotAllocate(t *testing.T) {
	words := make([]string, 0, 64)
	assert.Zero(t, testing.AllocsPerRun(10, func() { AppendWords(words, "the quick brown　狐狸") }))
}

func FuzzAppendWords(f *testing.F) {
	f.Add("to be\u3000or\u00a0not \xe3\x80 " + strings.Repeat("x", 130))
	f.Fuzz(requireFields)
}
