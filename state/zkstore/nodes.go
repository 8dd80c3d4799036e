package zkstore

import (
	"bytes"
	"context"
	"errors"
	"path"

	"github.com/go-zookeeper/zk"

	"github.com/weirstream/weir/state"
)

// A server hangs up on a request longer than jute.maxbuffer, which is 1,048,575
// bytes by default. These leave room for the headers and an ACL.
const (
	maxNode = 1_000_000
	maxPath = 32 << 10
)

const anyVersion = -1

// A content is a node's data and version.
type content struct {
	data    []byte
	version int32
}

// read waits for the server to catch up with the leader before it asks.
func (c *client) read[T any](ctx context.Context, node string, request func() (T, error)) (T, error) {
	return c.call(ctx, node, func() (none T, _ error) {
		if _, err := c.conn.Sync(node); err != nil {
			return none, err
		}
		return request()
	})
}

func (c *client) get(ctx context.Context, node string) (content, error) {
	return c.read(ctx, node, func() (content, error) {
		data, stat, err := c.conn.Get(node)
		if err != nil {
			return content{}, err
		}
		return content{data, stat.Version}, nil
	})
}

// children returns none for a node that does not exist.
func (c *client) children(ctx context.Context, node string) ([]string, error) {
	names, err := c.read(ctx, node, func() ([]string, error) {
		names, _, err := c.conn.Children(node)
		return names, err
	})
	return names, ignore(err, state.ErrNotFound)
}

// create makes a node, and any of its ancestors that are missing.
func (c *client) create(ctx context.Context, node string, data []byte) error {
	kept := bytes.Clone(data) // The request may outlive the call.
	request := func() (string, error) { return c.conn.Create(node, kept, zk.FlagPersistent, c.acl) }
	if _, err := c.call(ctx, node, request); !errors.Is(err, state.ErrNotFound) {
		return err
	}
	if err := ignore(c.create(ctx, path.Dir(node), []byte{}), zk.ErrNodeExists); err != nil {
		return err
	}
	_, err := c.call(ctx, node, request)
	return err
}

func (c *client) set(ctx context.Context, node string, data []byte, version int32) error {
	kept := bytes.Clone(data)
	_, err := c.call(ctx, node, func() (*zk.Stat, error) { return c.conn.Set(node, kept, version) })
	return err
}

// put creates a node or replaces its data.
func (c *client) put(ctx context.Context, node string, data []byte) error {
	if err := c.create(ctx, node, data); !errors.Is(err, zk.ErrNodeExists) {
		return err
	}
	return c.set(ctx, node, data, anyVersion)
}

// remove deletes a node, if it exists.
func (c *client) remove(ctx context.Context, node string) error {
	_, err := c.call(ctx, node, func() (struct{}, error) { return struct{}{}, c.conn.Delete(node, anyVersion) })
	return ignore(err, state.ErrNotFound)
}

func ignore(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}
