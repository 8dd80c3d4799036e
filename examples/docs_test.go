package examples_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/pages"
	"github.com/weirstream/weir/internal/testing/testserver"
)

// Each command line runs as it is written, but on the test's own input and servers,
// and only to the end of that input.
func TestTheDocumentedCommandLinesRun(t *testing.T) {
	t.Parallel()
	for _, c := range pages.Commands(t) {
		if len(c.Words) < 3 || c.Words[0] != "go" || c.Words[1] != "run" {
			continue
		}
		program, isExample := strings.CutPrefix(c.Words[2], "./examples/")
		if !isExample {
			continue
		}
		t.Run(c.String(), func(t *testing.T) {
			t.Parallel()
			if _, err := os.Stat(filepath.Join(programs, program)); err != nil {
				t.Skip("it is not built here; the tests in docs check its flags")
			}
			runDocumented(t, program, c)
		})
	}
}

func runDocumented(t *testing.T, program string, c pages.Command) {
	const words = "tea milk tea\n"
	args := append(slices.Clone(c.Words[3:]), "-once", "-interval", "100ms", "-job", testserver.Name())
	connect := func() {}
	if !slices.Contains(args, "-source") {
		source, accept := server(t)
		args, connect = append(args, "-source", source), func() { deliver(t, accept(), words) }
	}
	for i, arg := range c.Words[3:] {
		args[i] = standIn(t, c.Words[2+i], arg, words)
	}
	p := start(t, program, args...)
	connect()
	if c.Input != "" {
		send(t, p.stdin, c.Input)
		require.NoError(t, p.stdin.Close())
	}
	output := p.output()
	assert.NotContains(t, p.logs(), "dead letter")
	if c.Input != "" && slices.Contains(args, "-json") {
		assert.Equal(t, revenues(t, pages.Code(t, c.Path, c.Heading, "json")), revenues(t, output))
	}
}

// newDatabase is replaced under the build tag "real".
var newDatabase = func(t testing.TB) string {
	t.Skip("it needs MySQL: run make test-real")
	return ""
}

// standIn returns a flag's value, with an address or a file replaced by one of the test's.
func standIn(t *testing.T, flag, value, words string) string {
	switch {
	case flag == "-source" && strings.HasPrefix(value, "kafka://"):
		source, add := topic(t)
		add(words)
		return source
	case flag == "-source" && value != "-":
		return newFile(t, words)
	case flag == "-checkpoint":
		return testserver.Redis(t)
	case flag == "-mysql":
		return newDatabase(t)
	case flag == "-http":
		return "127.0.0.1:0"
	}
	return value
}
