package testserver

import (
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/stretchr/testify/require"
)

// S3 returns the s3:// URL of a prefix that no other test uses. It points the AWS
// variables at the server until the test ends, so the test cannot be parallel.
// The endpoint is in AWS_ENDPOINT_URL.
func S3(t testing.TB) string {
	t.Helper()
	if address := external(t, "WEIR_TEST_S3"); address != "" {
		return useS3(t, address)
	}
	return FakeS3(t)
}

// FakeS3 is [S3] on an embedded server in every build. That server checks no
// signatures, so a test may change requests on their way to it.
func FakeS3(t testing.TB) string {
	t.Helper()
	backend := s3mem.New()
	require.NoError(t, backend.CreateBucket("weir"))
	server := httptest.NewServer(gofakes3.New(backend).Server())
	t.Cleanup(server.Close)
	return useS3(t, "http://weir:test-secret@"+server.Listener.Addr().String()+"/weir")
}

// useS3 takes an address of the form http://key:secret@host:port/bucket.
func useS3(t testing.TB, address string) string {
	server, err := url.Parse(address)
	require.NoError(t, err)
	secret, _ := server.User.Password()
	IsolateAWS(t)
	t.Setenv("AWS_ENDPOINT_URL", server.Scheme+"://"+server.Host)
	t.Setenv("AWS_ACCESS_KEY_ID", server.User.Username())
	t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
	return "s3:/" + server.Path + "/" + Name()
}

// IsolateAWS hides the machine's AWS variables, files and role until the test
// ends, so that a client finds only what the test then sets.
func IsolateAWS(t testing.TB) {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "") // This has the value restored afterwards.
			require.NoError(t, os.Unsetenv(name))
		}
	}
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
}
