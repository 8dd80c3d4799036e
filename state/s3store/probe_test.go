package s3store_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

func TestAServerWithoutConditionsIsRefused(t *testing.T) {
	for message, f := range map[string]fault{
		"ignores If-Match":                          dropHeader("If-Match"),
		"ignores If-None-Match":                     dropHeader("If-None-Match"),
		"refuses a write whose If-Match holds":      spoilIfMatch,
		"refuses a write whose If-None-Match holds": onFirst(1000, "swap", refuse(http.StatusPreconditionFailed, "PreconditionFailed")),
		"NotImplemented":                            onFirst(1000, "swap", refuse(http.StatusNotImplemented, "NotImplemented")),
	} {
		t.Run(message, func(t *testing.T) {
			address := testserver.FakeS3(t)
			newProxy(t).set(f)
			store := open(t, address)
			requirePermanent(t, check(t, store), message)
			requirePermanent(t, swap(t, store, "", "1"), message)

			h := streamtest.New(stream.Config{Checkpoint: store})
			h.Deploy(func(j *stream.Job) { j.Read("in", h.Input[int]()).Write("out", new(streamtest.Output[int])) })
			require.ErrorContains(t, h.Tick(), message)
			assert.Empty(t, newConsole(t, address).keys())
		})
	}
}

// spoilIfMatch acts as a server that compares ETags in another form than it gives them.
func spoilIfMatch(w http.ResponseWriter, r *http.Request, server http.Handler) {
	if r.Header.Get("If-Match") != "" {
		r.Header.Set("If-Match", "other")
	}
	server.ServeHTTP(w, r)
}

func TestADeletedHeadStaysSoOnAServerThatWouldRecreateIt(t *testing.T) {
	address := testserver.FakeS3(t)
	newProxy(t).set(matchOnlyWhatExists)
	store := open(t, address)
	require.NoError(t, swap(t, store, "", "1"))
	require.NoError(t, swap(t, store, "1", "2"))
	newConsole(t, address).delete("heads/job")
	assert.ErrorIs(t, swap(t, store, "2", "3"), state.ErrConflict)
}

func matchOnlyWhatExists(w http.ResponseWriter, r *http.Request, server http.Handler) {
	found := httptest.NewRecorder()
	server.ServeHTTP(found, httptest.NewRequest(http.MethodHead, r.URL.Path, nil))
	if found.Code == http.StatusNotFound {
		r.Header.Del("If-Match")
	}
	server.ServeHTTP(w, r)
}

func TestConcurrentProbesPassAndLeaveNothing(t *testing.T) {
	address := testserver.S3(t)
	var group sync.WaitGroup
	for range 8 {
		store := open(t, address)
		group.Go(func() { assert.NoError(t, check(t, store)) })
	}
	group.Wait()
	assert.Empty(t, newConsole(t, address).keys())
}

func TestAStoreProbesOnce(t *testing.T) {
	address, server := testserver.S3(t), newProxy(t)
	store := open(t, address)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { assert.NoError(t, check(t, store)) })
	}
	group.Wait()
	assert.Equal(t, map[string]int{"swap": 5, "delete": 2}, server.take())
}

func TestAProbeOutlastsALostReply(t *testing.T) {
	address := testserver.S3(t)
	newProxy(t).set(onFirst(2, "swap", loseReply))
	require.NoError(t, check(t, open(t, address)))
	assert.Empty(t, newConsole(t, address).keys())
}

func TestACancelledProbeLeavesNothing(t *testing.T) {
	address := testserver.FakeS3(t)
	ctx, cancel := context.WithCancel(t.Context())
	newProxy(t).set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Header.Get("If-None-Match") == "" {
			server.ServeHTTP(w, r)
			return
		}
		server.ServeHTTP(httptest.NewRecorder(), r)
		cancel()
	})
	require.Error(t, open(t, address).(state.Checker).Check(ctx))
	assert.Empty(t, newConsole(t, address).keys())
}

// denyEachKey answers a DeleteObjects as AWS does for a user who may not delete.
func denyEachKey(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	_, _ = io.WriteString(w, "<DeleteResult><Error><Key>k</Key><Code>AccessDenied</Code></Error></DeleteResult>")
}

func TestAUserWhoCannotProbeReadsButNeverSwaps(t *testing.T) {
	for action, f := range map[string]fault{
		"s3:DeleteObject": onFirst(1000, "delete", denyEachKey),
		"s3:PutObject":    onFirst(1000, "swap", refuse(http.StatusForbidden, "AccessDenied")),
	} {
		t.Run(action, func(t *testing.T) {
			address, server := testserver.FakeS3(t), newProxy(t)
			require.NoError(t, swap(t, open(t, address), "", "1"))
			server.set(f)
			store := open(t, address)
			require.NoError(t, check(t, store))
			requirePermanent(t, swap(t, store, "1", "2"), "allow "+action)

			server.set(dropHeader("If-Match")) // Writing is now allowed, but is not safe.
			requirePermanent(t, swap(t, store, "1", "2"), "ignores If-Match")
			requireHead(t, store, "1")
			assert.Equal(t, []string{"heads/job"}, newConsole(t, address).keys())
		})
	}
}
