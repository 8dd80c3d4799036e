package s3client_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/connector/s3client"
	"github.com/weirstream/weir/internal/testing/testserver"
)

func TestParse(t *testing.T) {
	for address, want := range map[string]s3client.Location{
		"s3://bucket":            {Bucket: "bucket"},
		"s3://bucket/":           {Bucket: "bucket"},
		"s3://my.logs-1/a%20b/c": {Bucket: "my.logs-1", Path: "a%20b/c"},
	} {
		got, err := s3client.Parse(address)
		require.NoError(t, err, address)
		assert.Equal(t, want, got)
	}
	for _, address := range []string{"s3://", "s3:///a", "s3://localhost:9000/bucket", "s3://me:hunter2@bucket", "s3://me:a/hunter2@bucket", "bucket/a"} {
		_, err := s3client.Parse(address)
		require.ErrorContains(t, err, "write s3://bucket/prefix", address)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

// A recorder keeps the last request in place of sending it.
type recorder struct{ last *http.Request }

func (r *recorder) Do(request *http.Request) (*http.Response, error) {
	r.last = request
	_, err := io.Copy(io.Discard, request.Body)
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("<DeleteResult/>"))}, err
}

func recordedClient(t *testing.T, variables map[string]string) (*s3.Client, *recorder) {
	testserver.IsolateAWS(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "test")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	for name, value := range variables {
		t.Setenv(name, value)
	}
	client, err := s3client.New(t.Context())
	require.NoError(t, err)
	r := new(recorder)
	return s3.New(client.Options(), func(o *s3.Options) { o.HTTPClient = r }), r
}

func put(t *testing.T, client *s3.Client) {
	_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new("bucket"), Key: new("key"), Body: strings.NewReader("x")})
	require.NoError(t, err)
}

func TestTheVariablesChooseTheServer(t *testing.T) {
	for want, variables := range map[string]map[string]string{
		"bucket.s3.us-east-1.amazonaws.com/key": nil,
		"bucket.s3.eu-west-1.amazonaws.com/key": {"AWS_REGION": "eu-west-1"},
		"localhost:1/bucket/key":                {"AWS_ENDPOINT_URL": "http://localhost:1"},
		"localhost:2/bucket/key":                {"AWS_ENDPOINT_URL": "http://localhost:1", "AWS_ENDPOINT_URL_S3": "http://localhost:2"},
	} {
		client, sent := recordedClient(t, variables)
		put(t, client)
		assert.Equal(t, want, sent.last.URL.Host+sent.last.URL.Path)
	}
}

func TestOnlyAWSGetsTrailingChecksums(t *testing.T) {
	client, sent := recordedClient(t, nil)
	put(t, client)
	assert.NotEmpty(t, sent.last.Header.Get("X-Amz-Trailer"))

	client, sent = recordedClient(t, map[string]string{"AWS_ENDPOINT_URL": "https://localhost:1"})
	put(t, client)
	assert.Empty(t, sent.last.Header.Get("X-Amz-Trailer"))
}

func TestAnotherServerGetsTheMD5OfADelete(t *testing.T) {
	client, sent := recordedClient(t, map[string]string{"AWS_ENDPOINT_URL": "http://localhost:1"})
	_, err := client.DeleteObjects(t.Context(), &s3.DeleteObjectsInput{
		Bucket: new("bucket"), Delete: &types.Delete{Objects: []types.ObjectIdentifier{{Key: new("key")}}},
	})
	require.NoError(t, err)
	assert.NotEmpty(t, sent.last.Header.Get("Content-MD5"))
}

func TestABadEndpointIsRefusedWithoutItsPassword(t *testing.T) {
	testserver.IsolateAWS(t)
	for _, endpoint := range []string{"localhost:9000", "127.0.0.1:9000", "http://me:hunter2@localhost", "http://me:1/hunter2@localhost"} {
		t.Setenv("AWS_ENDPOINT_URL", endpoint)
		_, err := s3client.New(t.Context())
		require.ErrorContains(t, err, "as http://host:port", endpoint)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
