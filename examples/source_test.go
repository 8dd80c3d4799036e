package examples_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

// textSources run wordcount on text that comes by each form of -source.
var textSources = map[string]func(t *testing.T, text string, args ...string) *process{
	"path": func(t *testing.T, text string, args ...string) *process {
		return start(t, "wordcount", append(args, "-source", newFile(t, text))...)
	},
	"stdin": func(t *testing.T, text string, args ...string) *process {
		p := start(t, "wordcount", append(args, "-source", "-")...)
		send(t, p.stdin, text)
		require.NoError(t, p.stdin.Close())
		return p
	},
	"tcp": func(t *testing.T, text string, args ...string) *process {
		source, accept := server(t)
		p := start(t, "wordcount", append(args, "-source", source, "-once")...)
		deliver(t, accept(), text)
		return p
	},
	"listen": func(t *testing.T, text string, args ...string) *process {
		p := start(t, "wordcount", append(args, "-source", anyPort, "-once")...)
		deliver(t, p.dial(), text)
		return p
	},
}

func TestTextCountsTheSameHoweverItIsSavedOrSent(t *testing.T) {
	text := prose(1, 200)
	gbk, err := simplifiedchinese.GBK.NewEncoder().String(text)
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	forms := map[string]struct{ bytes, encoding string }{
		"no final newline": {bytes: strings.TrimSpace(text)},
		"BOM and CRLF":     {bytes: "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")},
		"UTF-16":           {bytes: utf16},
		"GBK":              {gbk, "gbk"},
	}
	for source, run := range textSources {
		for name, form := range forms {
			t.Run(source+"/"+name, func(t *testing.T) {
				t.Parallel()
				p := run(t, form.bytes, "-json", "-encoding", form.encoding)
				assert.Equal(t, count(text), sum(p.batches()...))
			})
		}
	}
}

func TestEmptyInputMakesABatch(t *testing.T) {
	for source, run := range textSources {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			assert.Regexp(t, `^(\{"batch":\d+,"time":"[^"]+","records":\[\]\}\n)+$`, run(t, "", "-json").output())
		})
	}
}

func TestGlobReadsEachMatchingFile(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	for name, text := range map[string]string{"a.txt": "go unended", "b.txt": "go\n", "c.log": "other\n"} {
		appendTo(t, filepath.Join(folder, name), text)
	}
	p := start(t, "wordcount", "-json", "-source", filepath.Join(folder, "*.txt"))
	assert.Equal(t, counts{"go": 2, "unended": 1}, sum(p.batches()...))
}

func TestDialReconnectsWithoutJoiningLines(t *testing.T) {
	t.Parallel()
	source, accept := server(t)
	p := start(t, "wordcount", "-json", "-mode", "total", "-interval", "20ms", "-source", source)
	deliver(t, accept(), "go un")
	send(t, accept(), "ended go\n")
	p.awaitTotals("go un ended go")
}

func TestListenKeepsClientsApartAndDropsBadLines(t *testing.T) {
	t.Parallel()
	p := start(t, "wordcount", "-json", "-mode", "total", "-interval", "20ms", "-source", anyPort)
	first, second := p.dial(), p.dial()
	send(t, first, "one\nhal")
	send(t, second, "bad \xff\ntwo\n")
	p.awaitTotals("one two")
	send(t, first, "ves\n")
	p.awaitTotals("one two halves")
	assert.Contains(t, p.logs(), "dropped a record")
}

func TestKafkaIsReadUntilStoppedUnlessOnce(t *testing.T) {
	t.Parallel()
	source, add := topic(t)
	early, late := prose(1, 500), prose(2, 500)
	add(early)
	assert.Equal(t, count(early), sum(start(t, "wordcount", "-json", "-source", source, "-once").batches()...))

	p := start(t, "wordcount", "-json", "-mode", "total", "-interval", "20ms", "-source", source)
	p.awaitTotals(early)
	add(late)
	p.awaitTotals(early + late)
}
