//go:build unix

package examples_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// rarely is an interval so long that the stop, and no tick, makes the batch.
const rarely = "8760h"

// stop signals a process that has begun to read, and expects it to succeed.
func (p *process) stop(signal syscall.Signal) []batch {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(signal))
	return p.batches()
}

func TestASignalCountsAndCommitsWhatWasReceived(t *testing.T) {
	t.Parallel()
	j := newJob(t, "wordcount", anyPort, t.TempDir(), "-mode", "total", "-interval", rarely)
	var text string
	for i, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		p, more := j.start(), prose(i, 300)
		deliver(t, p.dial(), more)
		text += more
		assert.Equal(t, count(text), last(t, p.stop(signal)).counts(), signal)
	}
}

func TestASignalFlushesAWindowThatHasNoCheckpoint(t *testing.T) {
	t.Parallel()
	source, accept := server(t)
	p := start(t, "topn", "-json", "-source", source, "-interval", rarely, "-window", rarely, "-slide", rarely)
	deliver(t, accept(), "a b a")
	assert.Equal(t, counts{"a": 2, "b": 1}, sum(p.stop(syscall.SIGINT)...))
}

func TestASignalEndsAWait(t *testing.T) {
	for name, source := range map[string]string{"for a server": "tcp://" + closedPort, "for standard input": "-"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := start(t, "wordcount", "-json", "-interval", "20ms", "-source", source)
			p.next()
			if source != "-" {
				p.awaitLog("waiting for the server.*" + closedPort)
			}
			assert.Empty(t, sum(p.stop(syscall.SIGTERM)...))
		})
	}
}
