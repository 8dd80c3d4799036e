package examples_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const searches = "火锅 go 春节高铁票 b a\n" + "火锅 go 春节高铁票\n" + "火锅 火锅 火锅 火锅 火锅 火锅 火锅 火锅 go\n"

// firstRecords skips the empty batches that ticks make before the input is read.
func firstRecords(t *testing.T, batches []batch) batch {
	t.Helper()
	i := slices.IndexFunc(batches, func(b batch) bool { return len(b.Records) > 0 })
	require.NotEqual(t, -1, i, "every batch is empty")
	return batches[i]
}

// firstTable is firstRecords for tables, and returns the rows under the heading.
func firstTable(t *testing.T, output string) string {
	t.Helper()
	tables := regexp.MustCompile(`(?m)^--- batch \d+, .* ---\n`).Split(output, -1)
	require.Empty(t, tables[0], "the output starts with no heading")
	tables = slices.DeleteFunc(tables, func(rows string) bool { return rows == "" })
	require.NotEmpty(t, tables, "every batch is empty")
	return tables[0]
}

func TestJSONShape(t *testing.T) {
	t.Parallel()
	output := start(t, "wordcount", "-json", "-source", newFile(t, "go go go\n")).output()
	assert.Regexp(t, `(?m)^\{"batch":\d+,"time":"[^"]+","records":\[\{"key":"go","value":3\}\]\}$`, output)
	for i, b := range parse(t, output) {
		assert.EqualValues(t, i+1, b.ID)
		assert.Zero(t, b.Time.Nanosecond(), "the default interval is a second")
	}
}

func TestTopIsLargestFirstWithTiesByKey(t *testing.T) {
	ranked := []record{{"火锅", 10}, {"go", 3}, {"春节高铁票", 2}, {"a", 1}, {"b", 1}}
	for command, n := range map[string]int{
		"topn":                          3,
		"topn -top 4":                   4,
		"topn -top 100":                 5,
		"wordcount -top 4":              4,
		"wordcount -top 1 -mode total":  1,
		"wordcount -top 2 -mode window": 2,
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			args := append(strings.Fields(command), "-json", "-source", newFile(t, searches))
			assert.Equal(t, ranked[:n], firstRecords(t, start(t, args[0], args[1:]...).batches()).Records)
		})
	}
}

func TestBoardLinesUpChineseTerms(t *testing.T) {
	t.Parallel()
	assert.Equal(t, ""+
		"1  火锅        10\n"+
		"2  go           3\n"+
		"3  春节高铁票   2\n",
		firstTable(t, start(t, "topn", "-source", newFile(t, searches)).output()))
}

func TestTableSaysWhenItLeavesRowsOut(t *testing.T) {
	t.Parallel()
	rows := firstTable(t, start(t, "wordcount", "-source", newFile(t, prose(1, 100))).output())
	assert.Regexp(t, `^( ?\d+  \S+ +\d+\n){20}\.\.\. \(-top N or -json shows more\)\n$`, rows)
}

func TestTableEscapesControlCharacters(t *testing.T) {
	t.Parallel()
	assert.Equal(t, `1  \x1b[2J  1`+"\n", firstTable(t, start(t, "topn", "-source", newFile(t, "\x1b[2J\n")).output()))
}

func TestDefaults(t *testing.T) {
	t.Parallel()
	p := start(t, "topn", "-h")
	assert.Empty(t, p.output())
	for flag, value := range map[string]string{"source": `"tcp://localhost:9999"`, "job": `"topn"`, "interval": "1s", "window": "10s", "slide": "5s"} {
		assert.Regexp(t, `-`+flag+` \w+\n.*\(default `+value+`\)`, p.logs())
	}
}

func TestBatchModeForgetsEarlierBatches(t *testing.T) {
	t.Parallel()
	p := start(t, "wordcount", "-json", "-interval", "20ms", "-source", "-")
	for _, line := range []string{"a b a\n", "b c\n"} {
		send(t, p.stdin, line)
		p.awaitTotals(line)
	}
	require.NoError(t, p.stdin.Close())
	assert.Empty(t, sum(p.batches()...))
}

func TestAWordStaysForTheLengthOfTheWindow(t *testing.T) {
	const slide = 40 * time.Millisecond
	for program, mode := range map[string][]string{"wordcount": {"-mode", "window"}, "topn": nil} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			p := start(t, program, append(mode, "-json", "-interval", "20ms", "-window", "120ms", "-slide", slide.String(), "-source", "-")...)
			send(t, p.stdin, "a b a\n")
			b := p.next()
			for len(b.Records) == 0 {
				b = p.next()
			}
			end := b.Time
			assert.Zero(t, end.UnixNano()%int64(slide), "a window ends on a multiple of its slide")
			for range 3 {
				assert.Equal(t, counts{"a": 2, "b": 1}, b.counts())
				assert.WithinDuration(t, end, b.Time, 0)
				b, end = p.next(), end.Add(slide)
			}
			assert.Empty(t, b.Records)
		})
	}
}
