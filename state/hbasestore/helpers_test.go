package hbasestore_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/state/hbasestore"
)

// requireAllRefused wants every method to fail for good, with no word of the
// password and no hint that the checkpoint is merely absent.
func requireAllRefused(t *testing.T, store state.Store, want string) {
	t.Helper()
	ctx := t.Context()
	for method, err := range map[string]error{
		"Check": store.(state.Checker).Check(ctx),
		"Put":   store.Put(ctx, "job", "a", nil),
		"Swap":  store.Swap(ctx, "job", state.Swap{New: []byte("head")}),
		"Get":   errorOf(store.Get(ctx, "job", "a")),
		"Head":  errorOf(store.Head(ctx, "job")),
		"List":  errorOf(store.List(ctx, "job")),
		"Jobs":  errorOf(store.Jobs(ctx)),
	} {
		require.ErrorContains(t, err, want, method)
		require.True(t, retry.IsPermanent(err), "%s: %v", method, err)
		require.NotErrorIs(t, err, state.ErrNotFound, method)
		require.NotContains(t, err.Error(), "secret", method)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func open(t *testing.T, address string) state.Store {
	t.Helper()
	store, err := hbasestore.Open(address)
	require.NoError(t, err)
	return store
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// emptyTable answers the reads of the user in [addressOf] as a gateway would.
var emptyTable http.HandlerFunc = func(w http.ResponseWriter, r *http.Request) {
	if user, password, _ := r.BasicAuth(); user != "me" || password != "secret/1" {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	fmt.Fprint(w, map[string]string{
		"/version/rest": `{"REST":"0.0.3"}`,
		"/weir/schema":  `{"ColumnSchema":[{"name":"data"},{"name":"meta"}]}`,
		"/weir/*":       `{"Row":[]}`,
	}[r.URL.Path])
}

// checkedThen returns a store whose server passed a check, and is now later.
func checkedThen(t *testing.T, later http.Handler) state.Store {
	t.Helper()
	var checked atomic.Bool
	store := open(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if checked.Load() {
			later.ServeHTTP(w, r)
		} else {
			emptyTable(w, r)
		}
	})))
	require.NoError(t, store.(state.Checker).Check(t.Context()))
	checked.Store(true)
	return store
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return addressOf(server)
}

func addressOf(server *httptest.Server) string {
	return strings.NewReplacer("http", "hbase", "//", "//me:secret%2F1@").Replace(server.URL)
}
