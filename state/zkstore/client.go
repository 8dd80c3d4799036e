package zkstore

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
)

const (
	// The library abandons a server that is silent for two thirds of the session timeout.
	sessionTimeout = 10 * time.Second
	requestTimeout = 20 * time.Second
)

var errNoAnswer = fmt.Errorf("no answer from ZooKeeper in %v", requestTimeout)

// A client adds contexts, a login and clear errors to the library's connection.
type client struct {
	conn        *zk.Conn
	acl         []zk.ACL
	credentials []byte
	trouble     lastMessage

	mu       sync.Mutex
	loggedIn bool
}

func connect(at location) (_ *client, err error) {
	c := &client{acl: zk.WorldACL(zk.PermAll)}
	if at.user != "" {
		c.acl = zk.DigestACL(zk.PermAll, at.user, at.password)
		c.credentials = []byte(at.user + ":" + at.password)
	}
	c.conn, _, err = zk.Connect(at.servers, sessionTimeout,
		zk.WithHostProvider(new(hostProvider)), zk.WithLogger(&c.trouble), zk.WithLogInfo(false))
	return c, err
}

// logIn authenticates the first time that it is called. The library repeats that on each new
// connection.
func (c *client) logIn() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.credentials != nil && !c.loggedIn {
		err = c.conn.AddAuth("digest", c.credentials)
		c.loggedIn = err == nil
	}
	return err
}

// call makes a request about a node. The library cannot withdraw one, so when
// ctx ends it is left to finish.
func (c *client) call[T any](ctx context.Context, node string, request func() (T, error)) (none T, _ error) {
	if len(node) > maxPath {
		return none, retry.Permanent(fmt.Errorf("a node's path would have %d bytes, and %d is the most; shorten the job's name", len(node), maxPath))
	}
	if ctx.Err() != nil {
		return none, context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, errNoAnswer)
	defer cancel()
	var value T
	done := make(chan error, 1)
	go func() {
		err := c.logIn()
		if err == nil {
			value, err = request()
		}
		done <- err
	}()
	select {
	case err := <-done:
		return value, c.explain(node, err)
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

func (c *client) explain(node string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, zk.ErrNoNode):
		err = state.ErrNotFound
	case errors.Is(err, zk.ErrNoAuth), errors.Is(err, zk.ErrAuthFailed):
		err = retry.Permanent(fmt.Errorf("%w; give the URL a user and password that the node's ACL allows", err))
	case errors.Is(err, zk.ErrInvalidPath), errors.Is(err, zk.ErrBadArguments):
		err = retry.Permanent(fmt.Errorf("%w; choose another path in the URL", err))
	case errors.Is(err, zk.ErrNoServer), errors.Is(err, zk.ErrConnectionClosed):
		return fmt.Errorf("cannot reach ZooKeeper: %w%s", err, c.trouble.aside())
	}
	return fmt.Errorf("%s: %w", node, err)
}

// A lastMessage is the library's logger. Its errors give no cause, but its log does.
type lastMessage struct{ text atomic.Pointer[string] }

func (m *lastMessage) Printf(format string, args ...any) {
	m.text.Store(new(fmt.Sprintf(format, args...)))
}

func (m *lastMessage) aside() string {
	if text := m.text.Load(); text != nil {
		return " (" + *text + ")"
	}
	return ""
}
