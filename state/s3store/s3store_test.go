package s3store_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/state/s3store"
	"github.com/weirstream/weir/state/storetest"
)

func TestContract(t *testing.T) {
	store := open(t, testserver.S3(t))
	require.Implements(t, (*state.RangeStore)(nil), store)
	storetest.Run(t, store)
}

func TestKeysAreAsDocumented(t *testing.T) {
	address := testserver.S3(t)
	store := open(t, address+"/")
	require.NoError(t, store.Swap(t.Context(), "a.b/shard-0", state.Swap{New: []byte("head")}))
	require.NoError(t, store.Put(t.Context(), "..", "blob-1", nil))
	assert.ElementsMatch(t, []string{"heads/a=2Eb=2Fshard-0", "blobs/=2E=2E/blob-1"}, newConsole(t, address).keys())
}

func TestPrefixesAreApart(t *testing.T) {
	address := testserver.FakeS3(t)
	prefixes := []string{"s3://weir", address, address + "2", address + "/heads"}
	for i, prefix := range prefixes {
		require.NoError(t, open(t, prefix).Swap(t.Context(), strconv.Itoa(i), state.Swap{New: []byte("head")}))
	}
	for i, prefix := range prefixes {
		jobs, err := open(t, prefix).Jobs(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{strconv.Itoa(i)}, jobs, prefix)
	}
}

func TestABadPrefixIsRefused(t *testing.T) {
	testserver.IsolateAWS(t)
	for _, prefix := range []string{"/", "a//b", "a/../b", ".", "a?region=x"} {
		_, err := s3store.Open("s3://bucket/" + prefix)
		assert.ErrorContains(t, err, "write s3://bucket/prefix", prefix)
	}
}

func TestAListHasEveryPage(t *testing.T) {
	address, server := testserver.FakeS3(t), newProxy(t)
	store, want := open(t, address), []string{"a", "b", "c", "d", "e"}
	for _, name := range want {
		require.NoError(t, store.Put(t.Context(), job, name, nil))
	}
	server.set(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.URL.RawQuery += "&max-keys=2"
		next.ServeHTTP(w, r)
	})
	names, err := store.List(t.Context(), job)
	require.NoError(t, err)
	assert.ElementsMatch(t, want, names)
	assert.Equal(t, 3, server.take()["list"])
}

func TestTheStoreIsFoundBehindAWrapperWithoutARequest(t *testing.T) {
	address, server := testserver.FakeS3(t), newProxy(t)
	store := open(t, address)
	assert.Same(t, store, state.Unwrap(t.Context(), struct{ state.Store }{store}, job))
	assert.Empty(t, server.take())
}

func TestParallelRangesReuseTheirConnections(t *testing.T) {
	const readers, rounds = 16, 5
	address, server := testserver.S3(t), newProxy(t)
	store := open(t, address)
	require.NoError(t, store.Put(t.Context(), job, "a", make([]byte, readers<<16)))
	for range rounds {
		server.set(awaitAll(readers))
		var group sync.WaitGroup
		for i := range int64(readers) {
			group.Go(func() {
				assert.NoError(t, store.(state.RangeStore).GetRange(t.Context(), job, "a", i<<16, make([]byte, 1<<16)))
			})
		}
		group.Wait()
	}
	assert.InDelta(t, readers, server.connections.Load(), 4) // On a busy machine, net/http may drop a few.
}

// awaitAll holds n requests back until all have come, so that each needs a connection.
func awaitAll(n int) fault {
	var arrivals sync.WaitGroup
	arrivals.Add(n)
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		arrivals.Done()
		arrivals.Wait()
		server.ServeHTTP(w, r)
	}
}

func TestABadReplyToARangeIsNotTakenForDataOrDamage(t *testing.T) {
	address, server := testserver.FakeS3(t), newProxy(t)
	store := open(t, address)
	require.NoError(t, store.Put(t.Context(), job, "a", []byte("0123456789")))
	read := func() error { return store.(state.RangeStore).GetRange(t.Context(), job, "a", 2, make([]byte, 4)) }

	server.set(dropHeader("Range"))
	requirePermanent(t, read(), "does not honour the Range")

	server.set(cutReply)
	err := read()
	require.ErrorContains(t, err, "unexpected EOF")
	assert.NotErrorIs(t, err, state.ErrCorrupt)
	_, err = store.Get(t.Context(), job, "a")
	assert.ErrorContains(t, err, "unexpected EOF")
}

// cutReply sends a reply's headers, and one byte of its body.
func cutReply(w http.ResponseWriter, r *http.Request, server http.Handler) {
	whole := httptest.NewRecorder()
	server.ServeHTTP(whole, r)
	maps.Copy(w.Header(), whole.Header())
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Next(1))
}
