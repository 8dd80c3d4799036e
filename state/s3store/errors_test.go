package s3store_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/state"
)

func readHead(t *testing.T, store state.Store) error {
	_, err := store.Head(t.Context(), job)
	require.NotErrorIs(t, err, state.ErrNotFound, "a job would start afresh")
	return err
}

func TestAMissingBucketIsNotAnEmptyStore(t *testing.T) {
	testserver.S3(t)
	store := open(t, "s3://"+testserver.Name())
	requirePermanent(t, check(t, store), "the bucket does not exist")
	requirePermanent(t, readHead(t, store), "the bucket does not exist")
}

func TestARefusalThatNoRetryCuresSaysTheWayOut(t *testing.T) {
	for advice, f := range map[string]fault{
		"allow s3:GetObject and s3:ListBucket":                                refuse(403, "AccessDenied"),
		"(InvalidAccessKeyId); set AWS_ACCESS_KEY_ID":                         refuse(403, "InvalidAccessKeyId"),
		"(ExpiredToken); set AWS_ACCESS_KEY_ID":                               refuse(400, "ExpiredToken"),
		"set AWS_REGION to the bucket's region":                               refuse(400, "AuthorizationHeaderMalformed"),
		"shorten the prefix or the job's name":                                refuse(400, "KeyTooLongError"),
		"give the address of the server's S3 API":                             answer(404, "<html>no such page</html>"),
		"has no ETag, so it is not from S3":                                   answer(200, "<html>log in</html>"),
		"the bucket is in eu-west-2, not us-east-1; set AWS_REGION=eu-west-2": redirectToRegion,
	} {
		address := testserver.FakeS3(t)
		newProxy(t).set(f)
		requirePermanent(t, readHead(t, open(t, address)), advice)
	}
}

func answer(status int, body string) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func redirectToRegion(w http.ResponseWriter, r *http.Request, _ http.Handler) {
	w.Header().Set("X-Amz-Bucket-Region", "eu-west-2")
	refuse(http.StatusMovedPermanently, "PermanentRedirect")(w, r, nil)
}

func TestAPassingFailureIsRetried(t *testing.T) {
	for code, status := range map[string]int{"SlowDown": 503, "InternalError": 500, "RequestTimeTooSkewed": 403, "ExpiredToken": 400} {
		t.Run(code, func(t *testing.T) {
			store, server := started(t)
			server.set(refuse(status, code))
			err := swap(t, store, "1", "2")
			require.ErrorContains(t, err, code)
			assert.False(t, retry.IsPermanent(err))
		})
	}
}

func TestMissingCredentialsAreNamed(t *testing.T) {
	address := testserver.FakeS3(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	requirePermanent(t, check(t, open(t, address)), "found no AWS credentials")
}

func TestNoErrorQuotesASecret(t *testing.T) {
	address := testserver.FakeS3(t)
	newProxy(t).set(answer(403, "<Error><Code>SignatureDoesNotMatch</Code><Message>token hunter2</Message></Error>"))
	err := check(t, open(t, address))
	requirePermanent(t, err, "the credentials are wrong")
	assert.NotContains(t, err.Error(), "hunter2")

	settings := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(settings, []byte("[default]\ncredential_process = echo hunter2\n"), 0o600))
	t.Setenv("AWS_CONFIG_FILE", settings)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	err = check(t, open(t, address))
	requirePermanent(t, err, "credential_process")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestAFaultInTLSSaysTheWayOut(t *testing.T) {
	address := testserver.FakeS3(t)
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	t.Setenv("AWS_ENDPOINT_URL", strings.Replace(os.Getenv("AWS_ENDPOINT_URL"), "http:", "https:", 1))
	requirePermanent(t, readHead(t, open(t, address)), "the server has no TLS")

	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	t.Setenv("AWS_ENDPOINT_URL", untrusted.URL)
	requirePermanent(t, readHead(t, open(t, address)), "AWS_CA_BUNDLE")
}
