package hbasestore_test

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/state/hbasestore"
)

const notGateway = "no HBase REST gateway answers there"

func TestAMalformedURLIsNotQuoted(t *testing.T) {
	for address, want := range map[string]string{
		"http://me:secret@host:8080":        "write hbase://",
		"hbase://me:secret@host":            "write hbase://",
		"hbase://me:secret@:8080":           "write hbase://",
		"hbase://me:secret%@host:8080":      "write hbase://",
		"hbase://me:1?secret@host:8080":     "write hbase://",
		"hbase://me:1#secret@host:8080":     "write hbase://",
		"hbase://me:1/secret@host:8080":     "not a table name",
		"hbase://me:secret@host:8080/a/b":   "not a table name",
		"hbase://me:secret@host:8080/a:b:c": "not a table name",
	} {
		_, err := hbasestore.Open(address)
		require.ErrorContains(t, err, want, address)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestWrongAnswersAreRefused(t *testing.T) {
	for name, test := range map[string]struct {
		handler http.Handler
		want    string
	}{
		"404":        {http.NotFoundHandler(), notGateway},
		"login page": {answer(200, "<html>"), notGateway},
		"other JSON": {answer(200, "{}"), notGateway},
		"redirect":   {http.RedirectHandler("/login", http.StatusFound), "redirects are not followed"},
		"401":        {answer(401, ""), "SPNEGO"},
		"403":        {answer(403, "Forbidden\r\n"), "read-only"},
	} {
		t.Run(name+" from the start", func(t *testing.T) {
			requireAllRefused(t, open(t, serve(t, test.handler)), test.want)
		})
		t.Run(name+" later", func(t *testing.T) {
			requireAllRefused(t, checkedThen(t, test.handler), test.want)
		})
	}
}

func TestAClosedPortIsRefused(t *testing.T) {
	requireAllRefused(t, open(t, addressOf(&httptest.Server{URL: "http://" + testserver.UnusedAddr()})), notGateway)
}

func TestAnOutageIsWorthAnotherTry(t *testing.T) {
	for want, handler := range map[string]http.Handler{
		"RegionTooBusyException: full": answer(503, "Unavailable\r\norg.apache.hadoop.hbase.RegionTooBusyException: full\n\tat x"),
		"502":                          answer(502, "<html>"),
		"429":                          answer(429, ""),
		"the gateway's log":            answer(500, "{}"),
		"unexpected EOF":               answer(200, `{"Row":[`),
	} {
		_, err := checkedThen(t, handler).Head(t.Context(), "job")
		require.ErrorContains(t, err, want)
		assert.False(t, retry.IsPermanent(err), err)
		assert.NotErrorIs(t, err, state.ErrNotFound)
	}
}

func TestTLS(t *testing.T) {
	secure := httptest.NewUnstartedServer(emptyTable)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	address := addressOf(secure)
	requireAllRefused(t, open(t, address), "SSL_CERT_FILE")
	requireAllRefused(t, open(t, strings.Replace(address, "hbases:", "hbase:", 1)), "use hbases://")
	requireAllRefused(t, open(t, strings.Replace(serve(t, emptyTable), "hbase:", "hbases:", 1)), "use hbase://")

	store, err := hbasestore.OpenWith(address, secure.Client())
	require.NoError(t, err)
	_, err = store.Head(t.Context(), "job")
	require.ErrorIs(t, err, state.ErrNotFound)
}

type silence struct{}

func (silence) RoundTrip(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestASilentServerIsGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, err := hbasestore.OpenWith("hbase://127.0.0.1:1", &http.Client{Transport: silence{}})
		require.NoError(t, err)
		requireAllRefused(t, store, "deadline exceeded: "+notGateway)

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err = store.Head(ctx, "job")
		require.ErrorIs(t, err, context.Canceled)
		assert.NotContains(t, err.Error(), notGateway)
	})
}

func TestListingsAskForNoContent(t *testing.T) {
	store := checkedThen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, []string{"meta:sum"}, r.URL.Query()["column"])
		emptyTable(w, r)
	}))
	_, err := store.List(t.Context(), "job")
	require.NoError(t, err)
	_, err = store.Jobs(t.Context())
	require.NoError(t, err)
}

func TestAHeadWhoseSumIsLostIsCorrupt(t *testing.T) {
	store := checkedThen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		answer(http.StatusOK, `{"Row":[{"Cell":[{"$":"aGVhZA=="}]}]}`)(w, r) // "head"
	}))
	err := store.Swap(t.Context(), "job", state.Swap{Old: []byte("head"), New: []byte("next")})
	require.ErrorIs(t, err, state.ErrCorrupt)
	require.True(t, retry.IsPermanent(err))

	err = store.Swap(t.Context(), "job", state.Swap{Old: []byte("earlier"), New: []byte("next")})
	require.ErrorIs(t, err, state.ErrConflict)
}
