// Package kafkawire speaks the part of Kafka's protocol that Weir needs.
//
// kafka-go's Transport dials and pools the connections. Its own fetch paths
// deliver aborted records and cannot step over gaps in a log, so requests go
// through it as raw bytes, laid out by kmsg, and record batches are read and
// written here.
//
// A call retries routine conditions for a short time, such as a coordinator that is busy. The
// caller must retry outages, and [Transient] says which errors are worth retrying.
package kafkawire

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const clientID = "weir"

// A versions is a range of versions of one request, both ends included.
type versions struct{ oldest, newest int16 }

// supportedVersions lists the requests that the client makes, with the versions that it can use.
var supportedVersions = map[kmsg.Key]versions{
	kmsg.Fetch:       {4, 13}, // 4 reads committed records, 13 names topics by id.
	kmsg.ListOffsets: {2, 7},  // 2 knows the last stable offset.
	kmsg.Metadata:    {4, 12}, // 4 can forbid topic creation, 10 gives topic ids.

	kmsg.OffsetForLeaderEpoch: {2, 4}, // 2 is fenced by the leader's epoch.
	kmsg.FindCoordinator:      {1, 3}, // 1 can find a transaction coordinator.
	kmsg.OffsetCommit:         {2, 8},
	kmsg.OffsetFetch:          {2, 7}, // 2 can ask for every topic.
	kmsg.CreateTopics:         {4, 7},
	kmsg.DescribeConfigs:      {1, 4},
	kmsg.DeleteRecords:        {0, 2},
	kmsg.DescribeGroups:       {0, 5},

	// From Produce 12 and EndTxn 5 on, transactions follow other rules.
	kmsg.Produce:            {3, 9},
	kmsg.InitProducerID:     {0, 4},
	kmsg.AddPartitionsToTxn: {0, 3},
	kmsg.EndTxn:             {0, 3},
}

// A Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	cluster   Cluster
	transport *kafkago.Transport
	answered  atomic.Bool // A broker has answered, so the TLS settings are good.

	mu           sync.Mutex
	brokers      []string                         // The brokers to ask for metadata, best first.
	offered      map[string]map[kmsg.Key]versions // The versions that each broker address supports.
	coordinators map[coordinatorKey]string
}

// NewClient returns a client that connects on first use.
func NewClient(cluster Cluster) *Client {
	transport := &kafkago.Transport{
		ClientID:    clientID,
		DialTimeout: cluster.Timeout,
		TLS:         cluster.TLS,
		SASL:        cluster.SASL.open(),
		// Requests go straight to a broker's address, never through the
		// transport's cached routes, so it need not track any topic.
		MetadataTopics: []string{},
		MetadataTTL:    time.Minute,
	}
	return &Client{
		cluster:      cluster,
		transport:    transport,
		brokers:      cluster.Brokers,
		offered:      map[string]map[kmsg.Key]versions{},
		coordinators: map[coordinatorKey]string{},
	}
}

// Close drops the client's connections. A later request makes new ones.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// callAny sends req to the first broker that answers.
func callAny[R kmsg.Response, Q any, P interface {
	*Q
	kmsg.Request
}](ctx context.Context, c *Client, req P) (resp R, err error) {
	c.mu.Lock()
	brokers := c.brokers
	c.mu.Unlock()

	failures := ErrNoCluster
	for _, broker := range brokers {
		attempt := *req // The request is copied, since a cancelled round trip may still be reading it.
		if resp, err = call[R](ctx, c, broker, c.cluster.Timeout, P(&attempt)); err == nil {
			c.prefer(broker)
		}
		if !Transient(err) {
			return resp, err
		}
		failures = fmt.Errorf("%w; %w", failures, err)
	}
	return resp, fmt.Errorf("%w; check the address, and that Kafka listens there %s", failures, c.cluster.expects())
}

// prefer puts a broker first in line for metadata.
func (c *Client) prefer(broker string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.brokers = unique([]string{broker}, c.brokers)
}

// unique joins lists, keeping the first of each name.
func unique(lists ...[]string) (names []string) {
	for _, name := range slices.Concat(lists...) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// call sends req to a broker, in the newest version that both sides speak.
func call[R kmsg.Response](ctx context.Context, c *Client, broker string, timeout time.Duration, req kmsg.Request) (R, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	resp, err := c.negotiateAndSend(ctx, broker, req)
	if err != nil {
		c.remember(broker, nil) // The broker may restart with other versions.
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
	ours, theirs := supportedVersions[key], offered[key]
	version := min(ours.newest, theirs.newest)
	if version < max(ours.oldest, theirs.oldest) {
		return nil, fmt.Errorf("it speaks %s versions %d to %d and Weir speaks %d to %d; upgrade the older of the two",
			key.Name(), theirs.oldest, theirs.newest, ours.oldest, ours.newest)
	}
	req.SetVersion(version)
	return c.send(ctx, broker, req)
}

// versionsOf returns the request versions that a broker supports. It asks the broker itself,
// because the versions that the transport negotiates are too old for topic ids.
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
	x := &roundTrip{request: req}
	if _, err := c.transport.RoundTrip(ctx, kafkago.TCP(broker), x); err != nil {
		return nil, explain(err, c.answered.Load())
	}
	c.answered.Store(true)
	return x.response, nil
}
