package zkstore_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/state/zkstore"
)

func open(t *testing.T, address string) *zkstore.Store {
	t.Helper()
	store, err := zkstore.Open(address)
	require.NoError(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

func TestABadURLIsRefusedWithoutItsPassword(t *testing.T) {
	for address, message := range map[string]string{
		"zk://me:secret@127.0.0.1:2181":       "no path",
		"zk://127.0.0.1/":                     "no path",
		"zk:///weir":                          "malformed",
		"zk://127.0.0.1,/weir":                "malformed",
		"zk://me:secret/weir":                 "malformed",
		"zk://secret@127.0.0.1/weir":          "malformed",
		"zk://me:1/secret@127.0.0.1/weir":     "percent-encode",
		"zk://me:secret%@127.0.0.1/weir":      "percent-encode",
		"zk://127.0.0.1/weir?password=secret": "malformed",
	} {
		_, err := zkstore.Open(address)
		require.ErrorContains(t, err, message, address)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestNoServerIsAnErrorToRetry(t *testing.T) {
	t.Parallel()
	server := testserver.UnusedAddr()
	_, err := open(t, "zk://me:secret@"+server+"/weir").Head(t.Context(), "job")
	require.ErrorContains(t, err, "cannot reach ZooKeeper")
	assert.Contains(t, err.Error(), server)
	assert.NotContains(t, err.Error(), "secret")
	assert.False(t, retry.IsPermanent(err))
}

func TestAContextEndsTheWaitForASilentServer(t *testing.T) {
	t.Parallel()
	listener := listen(t)
	store := open(t, "zk://"+listener.Addr().String()+"/weir")
	silent, err := listener.Accept()
	require.NoError(t, err)
	defer silent.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, store.Put(ctx, "job", "a", nil), context.DeadlineExceeded)
}
