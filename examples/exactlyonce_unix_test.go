//go:build real && unix

package examples_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExactlyOnceOutlivesAnOwnerFrozenInItsTransaction(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.add(prose(0, 2000))
	p.requireExact()

	p.add(prose(1, 2000))
	frozen, release := p.stallBetweenTables()
	require.NoError(t, frozen.cmd.Process.Signal(syscall.SIGSTOP))
	release()
	p.add(prose(2, 2000))
	p.requireExact()

	require.NoError(t, frozen.cmd.Process.Signal(syscall.SIGCONT))
	_, status := frozen.wait()
	assert.Equal(t, 1, status, "it has been deposed")
	p.requireExact()
}
