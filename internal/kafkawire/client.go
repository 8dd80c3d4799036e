// Package kafkawire speaks the part of Kafka's protocol that Weir needs.
//
// kafka-go's Transport dials and pools the connections. Its own fetch paths
// deliver aborted records and cannot step over gaps in a log, so requests go
// through it as raw bytes, laid out by kmsg, and record batches are read here.
//
// Nothing in this package retries: [Transient] says which errors are worth it.
package kafkawire

import (
	"context"
	"fmt"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const clientID = "weir"

// A versions is a range of versions of one request, both ends included.
type versions struct{ oldest, newest int16 }

// spoken lists the requests that the client makes.
var spoken = map[kmsg.Key]versions{
	kmsg.Fetch:       {4, 13}, // 4 reads committed records, 13 names topics by id.
	kmsg.ListOffsets: {2, 7},  // 2 knows the last stable offset.
	kmsg.Metadata:    {4, 12}, // 4 can forbid topic creation, 10 gives topic ids.
}

// A Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	transport *kafkago.Transport
	seeds     []string
	timeout   time.Duration

	mu      sync.Mutex
	brokers []string                         // Whom to ask for metadata, best first.
	offered map[string]map[kmsg.Key]versions // By broker address.
}

// NewClient returns a client that finds its cluster through seeds, and gives a
// broker timeout to answer anything but a fetch. It connects on first use.
func NewClient(seeds []string, timeout time.Duration) *Client {
	return &Client{
		transport: &kafkago.Transport{
			ClientID:    clientID,
			DialTimeout: timeout,
			// Requests go straight to a broker's address, never through the
			// transport's cached routes, so it need not track any topic.
			MetadataTopics: []string{},
			MetadataTTL:    time.Minute,
		},
		seeds:   seeds,
		timeout: timeout,
		brokers: seeds,
		offered: map[string]map[kmsg.Key]versions{},
	}
}

// Close drops the client's connections. Call it after the last request.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// call sends req to a broker, in the newest version that both sides speak.
func call[R kmsg.Response](ctx context.Context, c *Client, broker string, timeout time.Duration, req kmsg.Request) (R, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	resp, err := c.negotiateAndSend(ctx, broker, req)
	if err != nil {
		c.remember(broker, nil) // It may come back as another version.
		var none R
		return none, fmt.Errorf("broker %s: %w", broker, err)
	}
	return resp.(R), nil
}

func (c *Client) negotiateAndSend(ctx context.Context, broker string, req kmsg.Request) (kmsg.Response, error) {
	offered, err := c.versionsOf(ctx, broker)
	if err != nil {
		return nil, err
	}
	key := kmsg.Key(req.Key())
	ours, theirs := spoken[key], offered[key]
	version := min(ours.newest, theirs.newest)
	if version < max(ours.oldest, theirs.oldest) {
		return nil, fmt.Errorf("it speaks %s versions %d to %d and Weir speaks %d to %d; upgrade the older of the two",
			key.Name(), theirs.oldest, theirs.newest, ours.oldest, ours.newest)
	}
	req.SetVersion(version)
	return c.send(ctx, broker, req)
}

// versionsOf asks the broker itself, because the versions that the transport
// negotiates stop short of topic ids.
func (c *Client) versionsOf(ctx context.Context, broker string) (map[kmsg.Key]versions, error) {
	c.mu.Lock()
	offered := c.offered[broker]
	c.mu.Unlock()
	if offered != nil {
		return offered, nil
	}

	resp, err := c.send(ctx, broker, kmsg.NewPtrApiVersionsRequest())
	if err != nil {
		return nil, err
	}
	reply := resp.(*kmsg.ApiVersionsResponse)
	if err := errorFor(reply.ErrorCode); err != nil {
		return nil, err
	}
	offered = map[kmsg.Key]versions{}
	for _, api := range reply.ApiKeys {
		offered[kmsg.Key(api.ApiKey)] = versions{api.MinVersion, api.MaxVersion}
	}
	c.remember(broker, offered)
	return offered, nil
}

func (c *Client) remember(broker string, offered map[kmsg.Key]versions) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.offered[broker] = offered
}

func (c *Client) send(ctx context.Context, broker string, req kmsg.Request) (kmsg.Response, error) {
	x := &exchange{request: req}
	if _, err := c.transport.RoundTrip(ctx, kafkago.TCP(broker), x); err != nil {
		return nil, unreachable(err)
	}
	return x.response, nil
}
