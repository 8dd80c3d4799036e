package s3client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const (
	// Most other servers accept this region, and AWS answers it with the bucket's own.
	defaultRegion = "us-east-1"
	// The SDK keeps only 10 connections, so wider parallel reads would keep dialling.
	idleConnections = 64
	// Servers drop idle connections, and a write that meets a dropped one has an unknown outcome.
	idleTimeout = 15 * time.Second
)

var errEndpoint = errors.New("the S3 endpoint is malformed; write AWS_ENDPOINT_URL or AWS_ENDPOINT_URL_S3 as http://host:port or https://host, with no user or password")

// New returns a client that is set up by the AWS variables and shared files. It does not wait for a
// server, and looks for credentials only at its first request.
func New(ctx context.Context) (*s3.Client, error) {
	settings, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion(defaultRegion), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("reading the AWS settings: %w", err)
	}
	client := s3.NewFromConfig(settings, keepConnections, suitOtherServers)
	if endpoint := client.Options().BaseEndpoint; endpoint != nil && !isEndpoint(*endpoint) {
		return nil, errEndpoint
	}
	return client, nil
}

func isEndpoint(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.RawQuery == "" && !strings.Contains(address, "@")
}

func keepConnections(o *s3.Options) {
	if client, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
		o.HTTPClient = client.WithTransportOptions(func(transport *http.Transport) {
			transport.MaxIdleConnsPerHost = idleConnections
			transport.IdleConnTimeout = idleTimeout
		})
	}
}

// suitOtherServers keeps to what all servers understand, if an endpoint is given. Such a server
// seldom has a DNS name for each bucket, and may not know the SDK's newer checksums.
func suitOtherServers(o *s3.Options) {
	if o.BaseEndpoint == nil {
		return
	}
	o.UsePathStyle = true
	o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	o.APIOptions = append(o.APIOptions, addMD5ToDeletes)
}

// addMD5ToDeletes adds the Content-MD5 header, without which older servers refuse DeleteObjects.
func addMD5ToDeletes(stack *middleware.Stack) error {
	if stack.ID() != "DeleteObjects" {
		return nil
	}
	return smithyhttp.AddContentChecksumMiddleware(stack)
}
