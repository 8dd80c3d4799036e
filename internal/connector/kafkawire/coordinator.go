package kafkawire

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A coordinatorKey names a consumer group or a transactional id, each of which has a coordinator.
type coordinatorKey struct {
	kind int8
	name string
}

func group(name string) coordinatorKey      { return coordinatorKey{0, name} }
func transactions(id string) coordinatorKey { return coordinatorKey{1, id} }

func (s coordinatorKey) String() string {
	return fmt.Sprintf("%s %q", [...]string{"group", "transactional id"}[s.kind], s.name)
}

// coordinate is coordinateOnce, repeated while the coordinator is busy or moving.
func coordinate[R kmsg.Response](ctx context.Context, c *Client, s coordinatorKey, req kmsg.Request, check func(R) error) error {
	isBusy := func(err error) bool { return among(err, busyCodes) }
	return c.RetryWhile(ctx, isBusy, func() error { return coordinateOnce(ctx, c, s, req, check) })
}

// coordinateOnce sends req to the coordinator of s, and its answer to check.
func coordinateOnce[R kmsg.Response](ctx context.Context, c *Client, s coordinatorKey, req kmsg.Request, check func(R) error) error {
	broker, err := c.coordinatorOf(ctx, s)
	if err != nil {
		return fmt.Errorf("finding the coordinator of %s: %w", s, err)
	}
	resp, err := call[R](ctx, c, broker, c.cluster.Timeout, req)
	if err == nil {
		err = check(resp)
	}
	if err != nil {
		c.setCoordinator(s, "")
		return fmt.Errorf("%s: %w", s, err)
	}
	return nil
}

func (c *Client) coordinatorOf(ctx context.Context, s coordinatorKey) (string, error) {
	c.mu.Lock()
	broker := c.coordinators[s]
	c.mu.Unlock()
	if broker != "" {
		return broker, nil
	}
	resp, err := callAny[*kmsg.FindCoordinatorResponse](ctx, c, &kmsg.FindCoordinatorRequest{CoordinatorKey: s.name, CoordinatorType: s.kind})
	if err != nil {
		return "", err
	}
	if err := errorFor(resp.ErrorCode); err != nil {
		return "", err
	}
	broker = address(resp.Host, resp.Port)
	c.setCoordinator(s, broker)
	return broker, nil
}

func (c *Client) setCoordinator(s coordinatorKey, broker string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.coordinators[s] = broker
}
