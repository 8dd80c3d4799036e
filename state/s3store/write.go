package s3store

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
)

// mostDeletes is S3's limit on the keys in one DeleteObjects.
const mostDeletes = 1000

func (b *bucket) put(ctx context.Context, key string, data []byte) error {
	return b.do(ctx, request{"s3:PutObject", key, len(data)}, func(ctx context.Context, w watchdog) error {
		_, err := b.client.PutObject(ctx, b.putInput(key, data, w))
		return err
	})
}

// putIf writes an object only if it has the ETag old, or if old is empty, only if it does not exist.
// It returns the new ETag. After an error that wraps errCondition, nothing was written.
func (b *bucket) putIf(ctx context.Context, key string, data []byte, old string) (etag string, _ error) {
	err := b.do(ctx, request{"s3:PutObject and s3:GetObject", key, len(data)}, func(ctx context.Context, w watchdog) error {
		input := b.putInput(key, data, w)
		if old == "" {
			input.IfNoneMatch = new("*")
		} else {
			input.IfMatch = &old
		}
		output, err := b.client.PutObject(ctx, input, sendOnce)
		if err != nil {
			return asCondition(err)
		}
		etag, err = requireETag(output.ETag)
		return err
	})
	return etag, err
}

// sendOnce turns the SDK's retries off. If the reply to a conditional write were lost, a second
// attempt would be refused because of the first, and a write that happened would look like none.
func sendOnce(o *s3.Options) { o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0 }

func (b *bucket) putInput(key string, data []byte, w watchdog) *s3.PutObjectInput {
	content := bytes.NewReader(data)
	body := struct { // The SDK rewinds a body after signing it, and to retry.
		io.Reader
		io.Seeker
	}{w.reader(content), content}
	return &s3.PutObjectInput{Bucket: &b.name, Key: new(b.prefix + key), Body: body, ContentLength: new(int64(len(data)))}
}

// delete removes those of the objects that exist.
func (b *bucket) delete(ctx context.Context, keys ...string) error {
	for some := range slices.Chunk(keys, mostDeletes) {
		if err := b.deleteAtOnce(ctx, some); err != nil {
			return err
		}
	}
	return nil
}

func (b *bucket) deleteAtOnce(ctx context.Context, keys []string) error {
	objects := make([]types.ObjectIdentifier, len(keys))
	for i, key := range keys {
		objects[i].Key = new(b.prefix + key)
	}
	return b.do(ctx, request{action: "s3:DeleteObject"}, func(ctx context.Context, _ watchdog) error {
		output, err := b.client.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &b.name, Delete: &types.Delete{Objects: objects, Quiet: new(true)}})
		if err != nil {
			return err
		}
		return firstFailure(output.Errors)
	})
}

// firstFailure returns the first error among those that a DeleteObjects lists in a reply of 200 OK.
func firstFailure(failures []types.Error) error {
	for _, failure := range failures {
		if code := aws.ToString(failure.Code); code != "NoSuchKey" {
			return &smithy.GenericAPIError{Code: code, Message: aws.ToString(failure.Message)}
		}
	}
	return nil
}
