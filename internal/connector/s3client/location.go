// Package s3client parses s3:// URLs, and makes the client that reaches them.
package s3client

import (
	"errors"
	"regexp"
)

// A Location is a parsed s3:// URL.
type Location struct {
	Bucket string
	// Path is all that follows the slash after the bucket. As in the AWS command line, it is not
	// percent-decoded.
	Path string
}

var urlParts = regexp.MustCompile(`^s3://([a-zA-Z0-9][\w.-]+[a-zA-Z0-9])(?:/(.*))?$`)

// This quotes nothing, since a malformed URL may have a secret key in it.
var errMalformed = errors.New("the URL is malformed; write s3://bucket/prefix, with any server's address in AWS_ENDPOINT_URL, and any keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")

// Parse splits a URL of the form s3://bucket/path, whose path is optional.
func Parse(address string) (Location, error) {
	parts := urlParts.FindStringSubmatch(address)
	if parts == nil {
		return Location{}, errMalformed
	}
	return Location{Bucket: parts[1], Path: parts[2]}, nil
}
