package s3store_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/state/s3store"
)

// inBubble runs a test on a fake clock, with a store whose every request goes to serve.
func inBubble(t *testing.T, serve smithyhttp.ClientDoFunc, test func(*testing.T, state.Store)) {
	synctest.Test(t, func(t *testing.T) {
		store, err := s3store.OpenWith("s3://bucket", s3.New(s3.Options{Region: "test", HTTPClient: serve}))
		require.NoError(t, err)
		test(t, store)
	})
}

func reply(body io.Reader) *http.Response {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Etag": {`"1"`}}, Body: io.NopCloser(body)}
}

// A slowLink passes one byte of a request or its reply after each delay.
type slowLink struct {
	request *http.Request
	body    io.Reader
	delay   time.Duration
}

func (l slowLink) Read(p []byte) (int, error) {
	if err := retry.Pause(l.request.Context(), l.delay); err != nil {
		return 0, err
	}
	return iotest.OneByteReader(l.body).Read(p)
}

func requireSilence(t *testing.T, err error) {
	t.Helper()
	require.ErrorContains(t, err, "stopped answering")
	assert.False(t, retry.IsPermanent(err))
}

func TestASilentServerIsGivenUp(t *testing.T) {
	silent := func(r *http.Request) (*http.Response, error) {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	inBubble(t, silent, func(t *testing.T, store state.Store) {
		requireSilence(t, readHead(t, store))
		requireSilence(t, store.Put(t.Context(), job, "a", nil))
		requireSilence(t, swap(t, store, "", "1"))
		_, err := store.List(t.Context(), job)
		requireSilence(t, err)
	})
}

func TestAReplyThatStallsIsGivenUp(t *testing.T) {
	stalling := func(r *http.Request) (*http.Response, error) {
		return reply(slowLink{r, strings.NewReader("head"), time.Hour}), nil
	}
	inBubble(t, stalling, func(t *testing.T, store state.Store) { requireSilence(t, readHead(t, store)) })
}

func TestASlowTransferIsNotGivenUp(t *testing.T) {
	content := strings.Repeat("x", 100)
	slow := func(r *http.Request) (*http.Response, error) {
		if r.Method == http.MethodGet {
			return reply(slowLink{r, strings.NewReader(content), 5 * time.Second}), nil
		}
		_, err := io.ReadAll(slowLink{r, r.Body, 5 * time.Second})
		return reply(http.NoBody), err
	}
	inBubble(t, slow, func(t *testing.T, store state.Store) {
		require.NoError(t, store.Put(t.Context(), job, "a", []byte(content)))
		requireHead(t, store, content)
	})
}
