// Package daemon runs real servers that belong to one test, which may therefore
// reconfigure, kill and restart them. They listen on loopback only.
package daemon

import (
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Patience bounds every wait for a server.
const Patience = 2 * time.Minute

// A Daemon is a server's process. It is killed when the test ends.
type Daemon struct {
	t          testing.TB
	dir, ready string
	command    []string
	process    *exec.Cmd
}

// Start runs a command in dir, and waits until it logs the text ready.
func Start(t testing.TB, dir, ready string, command ...string) *Daemon {
	t.Helper()
	d := &Daemon{t: t, dir: dir, ready: ready, command: command}
	t.Cleanup(d.Kill)
	d.Restart()
	return d
}

// Kill sends the server SIGKILL, if it is running.
func (d *Daemon) Kill() {
	if d.process != nil {
		_ = d.process.Process.Kill() // This fails only if the process has ended.
		_ = d.process.Wait()
		d.process = nil
	}
}

// Restart kills the server, and starts it with the same ports and files.
func (d *Daemon) Restart() {
	d.t.Helper()
	d.Kill()
	log, err := os.Create(filepath.Join(d.dir, "log"))
	require.NoError(d.t, err)
	defer log.Close()
	process := exec.Command(d.command[0], d.command[1:]...)
	process.Dir = d.dir
	process.Stdout, process.Stderr = log, log
	require.NoError(d.t, process.Start())
	d.process = process
	Await(d.t, func(c *assert.CollectT) {
		text, err := os.ReadFile(log.Name())
		require.NoError(c, err)
		assert.True(c, strings.Contains(string(text), d.ready), "%s has not started:\n%s", d.command[0], text)
	})
}

// Await repeats a check until it passes.
func Await(t testing.TB, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, Patience, 20*time.Millisecond)
}

var portsGiven sync.Map

// Port returns a free port from below the range that the system hands out, so
// that it stays free while its server is down.
func Port() string {
	for {
		port := strconv.Itoa(10000 + rand.N(22000))
		if _, given := portsGiven.LoadOrStore(port, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			listener.Close()
			return port
		}
	}
}
