//go:build real

package hbasestore_test

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/checkpoint/admin"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/source/file"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/state/storetest"
	"github.com/weirstream/weir/stream"
)

func TestStore(t *testing.T) { storetest.Run(t, open(t, testserver.HBase(t))) }

func TestOneOfManyNewcomersGetsTheFirstSwap(t *testing.T) {
	t.Parallel()
	address, _ := newTable(t)
	outcomes := make([]error, 6)
	var group errgroup.Group
	for i := range outcomes {
		store := open(t, address)
		group.Go(func() error {
			outcomes[i] = store.Swap(t.Context(), "job", state.Swap{New: []byte(strconv.Itoa(i))})
			return nil
		})
	}
	require.NoError(t, group.Wait())
	winner, err := open(t, address).Head(t.Context(), "job")
	require.NoError(t, err)
	for i, outcome := range outcomes {
		if strconv.Itoa(i) == string(winner) {
			assert.NoError(t, outcome)
		} else {
			assert.ErrorIs(t, outcome, state.ErrConflict)
		}
	}
}

func TestABlobCanBePutAgainAsSoonAsItIsFreed(t *testing.T) {
	t.Parallel()
	store, job := open(t, testserver.HBase(t)), testserver.Name()
	var old []byte
	for i := range 50 {
		head := []byte(strconv.Itoa(i))
		require.NoError(t, store.Put(t.Context(), job, "a", nil))
		require.NoError(t, store.Swap(t.Context(), job, state.Swap{Old: old, New: head, Needs: []string{"a"}, Frees: []string{"a"}}))
		old = head
	}
}

func TestNamesThatLookLikeTheGatewaysSyntax(t *testing.T) {
	t.Parallel()
	store, prefix := open(t, testserver.HBase(t)), testserver.Name()
	var jobs []string
	for _, suffix := range []string{"", "!", ":", ":a", ";", ",z", " ", "+", "=20", "%20", "?check=delete", "#", "~", "\x00\xff", strings.Repeat("热", 500)} {
		job := prefix + suffix
		jobs = append(jobs, job)
		require.NoError(t, store.Put(t.Context(), job, "a", []byte(job)))
		require.NoError(t, store.Put(t.Context(), job, "a-1", nil))
		require.NoError(t, store.Swap(t.Context(), job, state.Swap{New: []byte(job), Frees: []string{"a"}}))
	}
	for _, job := range jobs {
		names, err := store.List(t.Context(), job)
		require.NoError(t, err)
		assert.Equal(t, []string{"a-1"}, names)
		_, err = store.Get(t.Context(), job, "a")
		require.ErrorIs(t, err, state.ErrNotFound)
	}
	listed, err := store.Jobs(t.Context())
	require.NoError(t, err)
	assert.Subset(t, listed, jobs)
}

func TestADroppedTableIsNotAnEmptyOne(t *testing.T) {
	t.Parallel()
	address, schema := newTable(t)
	store := open(t, address)
	require.NoError(t, store.Swap(t.Context(), "job", state.Swap{New: []byte("head")}))
	schema(http.MethodDelete, "")
	requireAllRefused(t, store, "the table is gone")
}

func TestAnExistingTableIsLeftAsItIs(t *testing.T) {
	t.Parallel()
	for definition, want := range map[string]string{
		`{"ColumnSchema":[{"name":"data","VERSIONS":"3"},{"name":"meta"},{"name":"other","TTL":"60"}]}`: "",
		`{"ColumnSchema":[{"name":"other"}]}`:                                        "lacks the column families",
		`{"ColumnSchema":[{"name":"data","TTL":"60"},{"name":"meta"}]}`:              "TTL of 60 s",
		`{"ColumnSchema":[{"name":"data"},{"name":"meta"}],"DURABILITY":"SKIP_WAL"}`: "DURABILITY is SKIP_WAL",
	} {
		address, schema := newTable(t)
		schema(http.MethodPut, definition)
		before := schema(http.MethodGet, "")
		if store := open(t, address); want == "" {
			require.NoError(t, store.Put(t.Context(), "job", "a", nil))
		} else {
			requireAllRefused(t, store, want)
		}
		assert.JSONEq(t, before, schema(http.MethodGet, ""))
	}
}

func TestAHeadThatLosesACellIsCorruptUntilABackupReplacesIt(t *testing.T) {
	t.Parallel()
	for _, cell := range []string{"meta:sum", "data:value"} {
		address, _ := newTable(t)
		store, backup, quiet := open(t, address), state.Fake(), slog.New(slog.DiscardHandler)
		run := func(store state.Store) error {
			job := stream.NewJob("job", stream.Config{Checkpoint: store, Logger: quiet})
			job.Read("in", file.Reader(strings.NewReader("a\n"))).Count().Publish("count")
			return job.Run(t.Context())
		}
		require.NoError(t, errors.Join(run(store), run(backup)))
		call(t, http.MethodDelete, address+"/head:job/"+cell, "")
		require.ErrorIs(t, run(store), stream.ErrCorrupt, cell)

		call(t, http.MethodDelete, address+"/head:job", "")
		saved, err := admin.OpenJob(t.Context(), backup, "job", quiet)
		require.NoError(t, err)
		require.NoError(t, saved.Copy(t.Context(), store, true, func(int) {}))
		require.NoError(t, run(store))
	}
}

func TestAMissingNamespaceIsRefused(t *testing.T) {
	t.Parallel()
	requireAllRefused(t, open(t, withPath(t, "/nowhere:weir").String()), "create_namespace")
}

func TestAnOverlongNameIsRefused(t *testing.T) {
	t.Parallel()
	store, job := open(t, testserver.HBase(t)), strings.Repeat("a", 40_000)
	require.ErrorContains(t, store.Put(t.Context(), job, "a", nil), "keep the job's name short")
	require.ErrorContains(t, errorOf(store.Head(t.Context(), job)), "give the job a shorter name")
}

func withPath(t *testing.T, path string) *url.URL {
	t.Helper()
	address, err := url.Parse(testserver.HBase(t))
	require.NoError(t, err)
	address.Path = path
	return address
}

// newTable returns the address of a table that does not exist yet, and a
// function that makes a request of its schema.
func newTable(t *testing.T) (address string, schema func(method, body string) string) {
	t.Helper()
	address = withPath(t, "/"+testserver.Name()).String()
	return address, func(method, body string) string { return call(t, method, address+"/schema", body) }
}

// call makes a request of the gateway, at an address that starts with hbase://.
func call(t *testing.T, method, address, body string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, strings.Replace(address, "hbase", "http", 1), strings.NewReader(body))
	require.NoError(t, err)
	request.Header = http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Less(t, response.StatusCode, 300, "%s", reply)
	return string(reply)
}
