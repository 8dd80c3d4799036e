package hbasestore

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/weirstream/weir/internal/retry"
)

const (
	requestTimeout  = 30 * time.Second
	greetingTimeout = 5 * time.Second
	idleTimeout     = 20 * time.Second // This is under the gateway's own timeout of 30 s.
	connections     = 8
)

// A gateway sends JSON requests to HBase's REST server.
type gateway struct {
	client *http.Client
	root   string // a URL with no user or path
	user   *url.Userinfo
}

// greet makes sure that the server is a gateway, so that its other replies mean
// what HBase means by them.
func (g gateway) greet(ctx context.Context) error {
	brief, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	var version struct{ REST string }
	err := g.call(brief, http.MethodGet, "/version/rest", nil, &version)
	switch {
	case err == nil && version.REST == "":
		return errNotGateway
	case err == nil || retry.IsPermanent(err) || ctx.Err() != nil:
		return err
	}
	return fmt.Errorf("%w: %w", err, errNotGateway)
}

// call sends body and decodes the answer into reply. Either may be nil.
func (g gateway) call(ctx context.Context, method, path string, body, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := g.request(ctx, method, path, body)
	if err != nil {
		return err
	}
	response, err := g.client.Do(request)
	if err != nil {
		return explainTransport(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusCreated {
		return explainStatus(response)
	}
	return decode(response.Body, reply)
}

func (g gateway) request(ctx context.Context, method, path string, body any) (*http.Request, error) {
	var content bytes.Buffer
	if body != nil {
		if err := json.MarshalWrite(&content, body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, g.root+path, &content)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Cache-Control", "no-cache")
	request.Header.Set("Accept-Encoding", "identity") // Otherwise the gateway spends its time on gzip.
	if g.user != nil {
		password, _ := g.user.Password()
		request.SetBasicAuth(g.user.Username(), password)
	}
	return request, nil
}

// decode reads a response into reply, and requires an empty body if reply is nil. The gateway
// answers a write with no body, which tells it from a proxy's login page.
func decode(body io.Reader, reply any) error {
	content, err := io.ReadAll(body)
	switch {
	case err != nil:
		return err
	case reply == nil && len(content) > 0:
		return errNotGateway
	case reply == nil:
		return nil
	case !bytes.HasPrefix(content, []byte("{")):
		return errNotGateway
	}
	return json.Unmarshal(content, reply) // This fails on a reply that was cut short.
}
