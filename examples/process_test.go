// These tests run the examples as processes, through their flags alone.
package examples_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// patience is how long a process may live. Only a failing test reaches it.
const patience = 2 * time.Minute

// programs is the folder that holds the built examples.
var programs string

func TestMain(m *testing.M) {
	var err error
	if programs, err = os.MkdirTemp("", "weir-examples-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(programs)

	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	build := exec.Command("go", "build", "-buildvcs=false", fmt.Sprint("-race=", race), "-o", programs, "./wordcount", "./topn", "./revenue", "./exactlyonce")
	if output, err := build.CombinedOutput(); err != nil {
		log.Panicf("building the examples: %v\n%s", err, output)
	}
	m.Run()
}

// noteSources lists the module's folders during a test, so that go test drops
// its cached result when a file changes. It cannot see what go build reads.
var noteSources = sync.OnceValue(func() error {
	return filepath.WalkDir("..", func(path string, entry fs.DirEntry, _ error) error {
		if entry.IsDir() && path != ".." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return nil
	})
})

// A process is a running example. Its output is read only on demand, so it
// stalls in the middle of a batch that is larger than a pipe holds.
type process struct {
	t       *testing.T
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	stdout  *bufio.Reader
	logFile string
}

func start(t *testing.T, program string, args ...string) *process {
	t.Helper()
	require.NoError(t, noteSources())
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	cmd := exec.CommandContext(ctx, filepath.Join(programs, program), args...)
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	require.NoError(t, err)
	defer stderr.Close()
	cmd.Stderr = stderr

	p := &process{t, cmd, stdin, bufio.NewReader(stdout), stderr.Name()}
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // most tests have waited already
		if !assert.NotContains(t, p.logs(), "DATA RACE") || t.Failed() {
			t.Logf("%s %q logged:\n%s", program, args, p.logs())
		}
	})
	require.NoError(t, cmd.Start())
	return p
}

// logs returns what the process has written to standard error.
func (p *process) logs() string {
	logs, _ := os.ReadFile(p.logFile)
	return string(logs)
}

// awaitLog waits for a match of pattern in the logs, and returns its last group.
func (p *process) awaitLog(pattern string) string {
	p.t.Helper()
	var match []string
	require.Eventually(p.t, func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.logs())
		return match != nil
	}, patience, 2*time.Millisecond, "no log matches %s", pattern)
	return match[len(match)-1]
}

// next waits for a batch of -json output.
func (p *process) next() batch {
	p.t.Helper()
	line, err := p.stdout.ReadString('\n')
	require.NoError(p.t, err, "the process ended before the batch")
	return parse(p.t, line)[0]
}

// awaitTotals reads batches until one has as many words as text, and checks it.
func (p *process) awaitTotals(text string) {
	p.t.Helper()
	got, want := p.next().counts(), count(text)
	for got.total() < want.total() {
		got = p.next().counts()
	}
	require.Equal(p.t, want, got)
}

// wait returns the output that has not been read, and the exit status.
func (p *process) wait() (output string, status int) {
	p.t.Helper()
	rest, err := io.ReadAll(p.stdout)
	require.NoError(p.t, err)
	_ = p.cmd.Wait() // the status tells
	return string(rest), p.cmd.ProcessState.ExitCode()
}

// output is wait for a process that must succeed.
func (p *process) output() string {
	p.t.Helper()
	output, status := p.wait()
	require.Zero(p.t, status, "exit status")
	return output
}

// batches is output for a process that has the -json flag.
func (p *process) batches() []batch {
	p.t.Helper()
	return parse(p.t, p.output())
}

// kill is kill -9. It returns the unread batches that were written whole.
func (p *process) kill() []batch {
	p.t.Helper()
	_ = p.cmd.Process.Kill() // it may have ended by itself
	// Reading sooner could let a dying process finish a stalled write, and commit.
	_, _ = p.cmd.Process.Wait()
	output, err := io.ReadAll(p.stdout)
	require.NoError(p.t, err)
	return parse(p.t, string(output[:bytes.LastIndexByte(output, '\n')+1]))
}

// A batch is one line of -json output.
type batch struct {
	ID      int64     `json:"batch"`
	Time    time.Time `json:"time"`
	Records []record  `json:"records"`
}

type record struct {
	Key   string `json:"key"`
	Value int    `json:"value"`
}

func parse(t *testing.T, output string) (batches []batch) {
	t.Helper()
	for line := range strings.Lines(output) {
		var b batch
		require.NoError(t, json.Unmarshal([]byte(line), &b, json.RejectUnknownMembers(true)))
		require.Len(t, b.counts(), len(b.Records), "a key occurs twice in batch %d", b.ID)
		batches = append(batches, b)
	}
	return batches
}

func last(t *testing.T, batches []batch) batch {
	t.Helper()
	require.NotEmpty(t, batches)
	return batches[len(batches)-1]
}
