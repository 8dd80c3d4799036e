//go:build real

package zkstore_test

import (
	"bytes"
	"encoding/binary"
	"log/slog"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/state/storetest"
)

const fullNode = 1_000_000

func newPath(t *testing.T) (server, root string) {
	u, err := url.Parse(testserver.ZooKeeper(t))
	require.NoError(t, err)
	return u.Host, u.Path
}

func requirePermanent(t *testing.T, err error, message string) {
	t.Helper()
	require.ErrorContains(t, err, message)
	assert.True(t, retry.IsPermanent(err), "%v would be retried", err)
	assert.NotContains(t, err.Error(), "secret")
}

func TestContract(t *testing.T) {
	server, root := newPath(t)
	storetest.Run(t, open(t, "zk://"+testserver.UnusedAddr()+","+server+root+"/deeper/"))
}

func TestBlobsAroundANodesLimitComeBackAndLeaveNothing(t *testing.T) {
	server, root := newPath(t)
	store := open(t, "zk://"+server+root)
	for i, size := range []int{state.MaxBlob, fullNode, fullNode + 1, fullNode - 1} {
		want := bytes.Repeat([]byte{byte(i)}, size)
		require.NoError(t, store.Put(t.Context(), "job", "a", want))
		got, err := store.Get(t.Context(), "job", "a")
		require.NoError(t, err)
		require.True(t, bytes.Equal(want, got), "a blob of %d bytes changed", size)
	}
	require.NoError(t, store.Swap(t.Context(), "job", state.Swap{New: []byte("head"), Frees: []string{"a"}}))

	conn, _, err := zk.Connect([]string{server}, 10*time.Second, zk.WithLogInfo(false))
	require.NoError(t, err)
	defer conn.Close()
	left, _, err := conn.Children(root + "/job-job/blobs")
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestWhatCannotFitIsPermanent(t *testing.T) {
	server, root := newPath(t)
	store, long := open(t, "zk://me:secret@"+server+root), strings.Repeat("j", 32_000)
	require.NoError(t, store.Swap(t.Context(), long, state.Swap{New: make([]byte, fullNode)}))
	requirePermanent(t, store.Swap(t.Context(), "job", state.Swap{New: make([]byte, fullNode+1)}), "keep this job in a folder")
	requirePermanent(t, store.Put(t.Context(), long+long, "a", nil), "shorten the job's name")
	requirePermanent(t, store.Put(t.Context(), "job", "a", make([]byte, 3*fullNode)), "a blob has")
}

func TestNodesBelongToTheirUser(t *testing.T) {
	server, root := newPath(t)
	require.NoError(t, open(t, "zk://me:secret%2F:@"+server+root).Swap(t.Context(), "job", state.Swap{New: []byte("head")}))
	head, err := open(t, "zk://me:secret%2f%3a@"+server+root).Head(t.Context(), "job")
	require.NoError(t, err)
	assert.Equal(t, "head", string(head))

	for _, login := range []string{"", "me:secret2@"} {
		stranger := open(t, "zk://"+login+server+root)
		_, err := stranger.Head(t.Context(), "job")
		requirePermanent(t, err, "a user and password that the node's ACL allows")
		requirePermanent(t, stranger.Put(t.Context(), "job", "a", nil), "ACL")
	}
}

// A server treats a session whose password is wrong as one that has expired.
func TestAnExpiredSessionIsReplacedAndLoggedIn(t *testing.T) {
	const connectLength, sessionAt, passwordAt = 48, 20, 32
	var expired atomic.Bool
	server, root := newPath(t)
	relay := testserver.NewRelay(t, server, func(message []byte) []byte {
		connecting := len(message) == connectLength && binary.BigEndian.Uint32(message[4:]) == 0
		if connecting && binary.BigEndian.Uint64(message[sessionAt:]) != 0 {
			message[passwordAt]++
			expired.Store(true)
		}
		return message
	})
	store := open(t, "zk://me:secret@"+relay.Addr()+root)
	require.NoError(t, store.Swap(t.Context(), "job", state.Swap{New: []byte("first")}))

	relay.Cut()
	require.NoError(t, retry.Do(t.Context(), slog.New(slog.DiscardHandler), "swap", func() error {
		return store.Swap(t.Context(), "job", state.Swap{Old: []byte("first"), New: []byte("second")})
	}))
	assert.True(t, expired.Load())
}
