package s3store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/weirstream/weir/state"
)

// mostReserved is the most memory that a reply gets on the word of its Content-Length.
const mostReserved = 256 << 20

var (
	errShort  = fmt.Errorf("%w: the object is too short", state.ErrCorrupt)
	errRange  = permanent("the server does not honour the Range of a read; upgrade it, or have the proxy before it pass the header on")
	errOffset = permanent("the offset is negative")
)

func (b *bucket) get(ctx context.Context, key string) (data []byte, etag string, _ error) {
	err := b.read(ctx, key, nil, func(object *s3.GetObjectOutput, body io.Reader) (err error) {
		if etag, err = requireETag(object.ETag); err == nil {
			data, err = readAll(body, aws.ToInt64(object.ContentLength))
		}
		return err
	})
	return data, etag, err
}

func readAll(body io.Reader, size int64) ([]byte, error) {
	content := bytes.NewBuffer(make([]byte, 0, min(max(size, 0), mostReserved)+bytes.MinRead))
	if _, err := content.ReadFrom(body); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}

func (b *bucket) getRange(ctx context.Context, key string, offset int64, into []byte) error {
	switch {
	case offset < 0:
		return errOffset
	case len(into) == 0:
		return b.checkSize(ctx, key, offset)
	}
	last := offset + int64(len(into)) - 1
	return b.read(ctx, key, new(fmt.Sprintf("bytes=%d-%d", offset, last)), func(object *s3.GetObjectOutput, body io.Reader) error {
		if err := checkRange(object, offset, last); err != nil {
			return err
		}
		_, err := io.ReadFull(body, into)
		return err
	})
}

// checkSize stands in for the read of an empty range, which HTTP cannot ask for.
func (b *bucket) checkSize(ctx context.Context, key string, least int64) error {
	err := b.getRange(ctx, key, max(least-1, 0), make([]byte, 1))
	if least == 0 && errors.Is(err, errShort) {
		return nil
	}
	return err
}

// checkRange goes by a reply's headers, so that a broken connection is never taken for a short object.
func checkRange(object *s3.GetObjectOutput, first, last int64) error {
	if object.ContentRange == nil { // The reply is the whole object.
		switch size := object.ContentLength; {
		case size != nil && *size <= last:
			return errShort
		case first > 0:
			return errRange
		}
		return nil
	}
	var from, to int64
	switch _, err := fmt.Sscanf(*object.ContentRange, "bytes %d-%d/", &from, &to); {
	case err != nil || from != first:
		return errRange
	case to < last:
		return errShort
	}
	return nil
}

// read gets an object, or a range of it, and calls use with the reply and its body.
func (b *bucket) read(ctx context.Context, key string, byteRange *string, use func(*s3.GetObjectOutput, io.Reader) error) error {
	return b.do(ctx, request{action: "s3:GetObject and s3:ListBucket", key: key}, func(ctx context.Context, w watchdog) error {
		object, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: new(b.prefix + key), Range: byteRange}, quietChecksums)
		if err != nil {
			return err
		}
		defer object.Body.Close()
		return use(object, w.reader(object.Body))
	})
}

// quietChecksums stops the SDK from logging each reply that has no checksum, as a range has none.
func quietChecksums(o *s3.Options) { o.DisableLogOutputChecksumValidationSkipped = true }

// list returns the names of the objects that lie directly in a folder, whose key ends in a slash.
func (b *bucket) list(ctx context.Context, folder string) (names []string, _ error) {
	prefix := b.prefix + folder
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix, Delimiter: new("/")})
	for pages.HasMorePages() {
		var page *s3.ListObjectsV2Output
		err := b.do(ctx, request{action: "s3:ListBucket", key: folder}, func(ctx context.Context, _ watchdog) (err error) {
			page, err = pages.NextPage(ctx)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, object := range page.Contents {
			// A console may have made an object for the folder itself.
			if name := strings.TrimPrefix(aws.ToString(object.Key), prefix); name != "" {
				names = append(names, name)
			}
		}
	}
	return names, nil
}
