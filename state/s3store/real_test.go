//go:build real

package s3store_test

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"testing"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/state/s3store"
)

// The race is small because SeaweedFS makes a write that meets another wait for over a second.
func TestOneOfRacingStoresWinsOnARealServer(t *testing.T) { race(t, testserver.S3(t), 3, 3) }

// Over TLS the SDK's defaults, which AWS gets, send a body in chunks with a checksum after it.
func TestAClientWithTheSDKsDefaultsWorksOverTLS(t *testing.T) {
	address := testserver.S3(t)
	target, err := url.Parse(os.Getenv("AWS_ENDPOINT_URL"))
	require.NoError(t, err)
	front := httptest.NewTLSServer((&proxy{counts: map[string]int{}}).before(httputil.NewSingleHostReverseProxy(target)))
	defer front.Close()
	settings, err := config.LoadDefaultConfig(t.Context(),
		config.WithRegion("us-east-1"), config.WithBaseEndpoint(front.URL), config.WithHTTPClient(front.Client()))
	require.NoError(t, err)
	store, err := s3store.OpenWith(address, s3.NewFromConfig(settings))
	require.NoError(t, err)

	require.NoError(t, swap(t, store, "", "1"))
	require.NoError(t, swap(t, store, "1", "2"))
	requireHead(t, store, "2")
	require.NoError(t, store.Put(t.Context(), job, "a", []byte("0123456789")))
	part := make([]byte, 3)
	require.NoError(t, store.(state.RangeStore).GetRange(t.Context(), job, "a", 2, part))
	require.Equal(t, "234", string(part))
}

func TestWrongCredentialsAreRefused(t *testing.T) {
	for _, variable := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"} {
		address := testserver.S3(t)
		t.Setenv(variable, "hunter2")
		err := check(t, open(t, address))
		requirePermanent(t, err, "the credentials are wrong")
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAReadOnlyKeyReadsButCannotSwap(t *testing.T) {
	address := testserver.S3(t)
	require.NoError(t, swap(t, open(t, address), "", "1"))
	t.Setenv("AWS_ACCESS_KEY_ID", os.Getenv("AWS_ACCESS_KEY_ID")+"-reader")
	reader := open(t, address)
	require.NoError(t, check(t, reader))
	requirePermanent(t, swap(t, reader, "1", "2"), "access is denied")
	requireHead(t, reader, "1")
}
