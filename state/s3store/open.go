package s3store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/semaphore"

	"github.com/weirstream/weir/internal/connector/s3client"
	"github.com/weirstream/weir/state"
)

// Open returns the store at a URL of the form
//
//	s3://bucket/prefix
//
// The bucket must exist, and the prefix is optional. Credentials, the region and
// the endpoint come from the usual AWS variables and files. Open does not wait
// for a server.
//
// The store is also a [state.RangeStore] and a [state.Checker].
func Open(address string) (state.Store, error) { return OpenWith(address, nil) }

// OpenWith is [Open] with a client of your own, which should keep at least 16
// idle connections to a host. Whatever the client allows, a swap is sent only
// once, and a request is given up after 10 seconds without progress. A nil client
// means that of Open.
func OpenWith(address string, client *s3.Client) (state.Store, error) {
	name, prefix, err := parse(address)
	if err == nil && client == nil {
		client, err = s3client.New(context.Background())
	}
	if err != nil {
		return nil, fmt.Errorf("s3store: %w", err)
	}
	return &store{
		bucket:  &bucket{client: client, name: name, prefix: prefix},
		probing: semaphore.NewWeighted(1),
	}, nil
}

var errPrefix = errors.New(`the URL takes no options, and no part of its prefix may be empty, "." or ".."; write s3://bucket/prefix, and set AWS_REGION or AWS_ENDPOINT_URL if need be`)

// parse returns a bucket's name, and a prefix that is empty or ends in a slash. It refuses a prefix
// that a server which keeps objects as files would take for another.
func parse(address string) (name, prefix string, _ error) {
	at, err := s3client.Parse(address)
	if err != nil || at.Path == "" {
		return at.Bucket, "", err
	}
	prefix = strings.TrimSuffix(at.Path, "/")
	if prefix == "." || !fs.ValidPath(prefix) || strings.Contains(prefix, "?") {
		return "", "", errPrefix
	}
	return at.Bucket, prefix + "/", nil
}
