package testserver

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Command runs a program on lines of input, and returns its output.
func Command(t testing.TB, input []string, command ...string) string {
	t.Helper()
	var complaints strings.Builder
	process := exec.CommandContext(t.Context(), command[0], command[1:]...)
	process.Stdin, process.Stderr = strings.NewReader(strings.Join(input, "\n")), &complaints
	output, err := process.Output()
	require.NoError(t, err, "%s", &complaints)
	return string(output)
}

// Script returns the path of a file in the project's scripts folder.
func Script(t testing.TB, name string) string {
	t.Helper()
	return filepath.Join(filepath.Dir(Command(t, nil, "go", "env", "GOMOD")), "scripts", name)
}

// KafkaTool runs one of Kafka's own tools against the real cluster.
func KafkaTool(t testing.TB, input []string, arguments ...string) string {
	t.Helper()
	return Command(t, input, append([]string{Script(t, "kafka-tool")}, arguments...)...)
}
