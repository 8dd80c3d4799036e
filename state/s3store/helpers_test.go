package s3store_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/connector/s3client"
	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/state/s3store"
)

const job = "job"

func open(t *testing.T, address string) state.Store {
	t.Helper()
	store, err := s3store.Open(address)
	require.NoError(t, err)
	return store
}

func check(t *testing.T, store state.Store) error { return store.(state.Checker).Check(t.Context()) }

// swap replaces the job's head. An empty old head stands for none.
func swap(t *testing.T, store state.Store, old, next string, needs ...string) error {
	s := state.Swap{New: []byte(next), Needs: needs}
	if old != "" {
		s.Old = []byte(old)
	}
	return store.Swap(t.Context(), job, s)
}

func requireHead(t *testing.T, store state.Store, want string) {
	t.Helper()
	head, err := store.Head(t.Context(), job)
	require.NoError(t, err)
	require.Equal(t, want, string(head))
}

func requirePermanent(t *testing.T, err error, message string) {
	t.Helper()
	require.ErrorContains(t, err, message)
	require.True(t, retry.IsPermanent(err), "not permanent: %v", err)
}

// A console reaches the objects under a store's prefix without the store.
type console struct {
	t      *testing.T
	client *s3.Client
	s3client.Location
}

func newConsole(t *testing.T, address string) console {
	at, err := s3client.Parse(address)
	require.NoError(t, err)
	client, err := s3client.New(t.Context())
	require.NoError(t, err)
	return console{t, client, at}
}

func (c console) keys() (keys []string) {
	page, err := c.client.ListObjectsV2(c.t.Context(), &s3.ListObjectsV2Input{Bucket: &c.Bucket, Prefix: new(c.Path + "/")})
	require.NoError(c.t, err)
	for _, object := range page.Contents {
		keys = append(keys, strings.TrimPrefix(*object.Key, c.Path+"/"))
	}
	return keys
}

func (c console) delete(key string) {
	_, err := c.client.DeleteObject(c.t.Context(), &s3.DeleteObjectInput{Bucket: &c.Bucket, Key: new(c.Path + "/" + key)})
	require.NoError(c.t, err)
}

// A fault handles a request in place of the server, to which it may pass the request on.
type fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// A proxy stands before the server of AWS_ENDPOINT_URL, for the stores that are opened after it.
type proxy struct {
	connections atomic.Int64
	mu          sync.Mutex
	fault       fault
	counts      map[string]int
}

func newProxy(t *testing.T) *proxy {
	target, err := url.Parse(os.Getenv("AWS_ENDPOINT_URL"))
	require.NoError(t, err)
	p, server := &proxy{counts: map[string]int{}}, httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewUnstartedServer(p.before(server))
	front.Config.ConnState = func(_ net.Conn, now http.ConnState) {
		if now == http.StateNew {
			p.connections.Add(1)
		}
	}
	front.Start()
	t.Cleanup(front.Close)
	t.Setenv("AWS_ENDPOINT_URL", front.URL)
	return p
}

func (p *proxy) before(server http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { p.serve(w, r, server) })
}

func (p *proxy) serve(w http.ResponseWriter, r *http.Request, server http.Handler) {
	// The reverse proxy can break a reply that starts before it has read the request to its end.
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	p.mu.Lock()
	p.counts[kind(r)]++
	fault := p.fault
	p.mu.Unlock()
	if fault == nil {
		server.ServeHTTP(w, r)
	} else {
		fault(w, r, server)
	}
}

func kind(r *http.Request) string {
	switch query := r.URL.Query(); {
	case query.Has("delete"):
		return "delete"
	case query.Has("list-type"):
		return "list"
	case r.Header.Get("If-Match") != "" || r.Header.Get("If-None-Match") != "":
		return "swap"
	}
	return strings.ToLower(r.Method)
}

func (p *proxy) set(f fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = f
}

// take returns how many requests of each kind have come since it was last called.
func (p *proxy) take() map[string]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	counts := p.counts
	p.counts = map[string]int{}
	return counts
}

// onFirst applies a fault to the first n requests of a kind.
func onFirst(n int64, which string, f fault) fault {
	var seen atomic.Int64
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if kind(r) == which && seen.Add(1) <= n {
			f(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	}
}

func refuse(status int, code string) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}
}

func dropHeader(name string) fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		r.Header.Del(name)
		server.ServeHTTP(w, r)
	}
}

func loseReply(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}
