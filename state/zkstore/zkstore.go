// Package zkstore keeps checkpoints in ZooKeeper. It suits only small state and
// slow intervals: every server holds all data in memory, and logs every write.
//
// Under the URL's path, a job has these nodes, none of them ephemeral:
//
//	job-JOB/head             at most 1,000,000 bytes
//	job-JOB/blobs/NAME       a blob's first 1,000,000 bytes
//	job-JOB/blobs/NAME.tail  the rest, if the first node is full
package zkstore

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
)

const (
	jobPrefix  = "job-"
	tailSuffix = ".tail"
)

// A Store is a [state.Store] with a session of its own.
type Store struct {
	client *client
	root   string
}

// Open returns the store at a URL such as
//
//	zk://host:2181,host2:2181/weir
//	zk://user:password@host:2181/weir
//
// With a user, it logs in by the digest scheme, and the nodes that it creates
// are that user's alone. It connects in the background, and again whenever its
// session ends. Its errors never quote a password.
func Open(address string) (*Store, error) {
	at, err := parse(address)
	if err != nil {
		return nil, named(err)
	}
	client, err := connect(at)
	if err != nil {
		return nil, named(err)
	}
	return &Store{client, at.root}, nil
}

// Close ends the session.
func (s *Store) Close() error {
	s.client.conn.Close()
	return nil
}

func (s *Store) node(job string, elem ...string) string {
	return path.Join(s.root, jobPrefix+url.QueryEscape(job), path.Join(elem...))
}

// Put implements [state.Store]. It writes a blob's tail node last, so that no tail is ever left
// without its first node.
func (s *Store) Put(ctx context.Context, job, name string, data []byte) error {
	if len(data) > state.MaxBlob {
		return named(retry.Permanent(fmt.Errorf("a blob has %d bytes; cut it into parts of at most state.MaxBlob", len(data))))
	}
	node := s.node(job, "blobs", name)
	if err := s.client.put(ctx, node, data[:min(len(data), maxNode)]); err != nil || len(data) < maxNode {
		return named(err)
	}
	return named(s.client.put(ctx, node+tailSuffix, data[maxNode:]))
}

// Get implements [state.Store].
func (s *Store) Get(ctx context.Context, job, name string) ([]byte, error) {
	if name == state.SelfBlob {
		return nil, state.Self(s)
	}
	node := s.node(job, "blobs", name)
	first, err := s.client.get(ctx, node)
	if err != nil || len(first.data) < maxNode {
		return first.data, named(err)
	}
	tail, err := s.client.get(ctx, node+tailSuffix)
	return append(first.data, tail.data...), named(err)
}

// List implements [state.Store].
func (s *Store) List(ctx context.Context, job string) ([]string, error) {
	nodes, err := s.client.children(ctx, s.node(job, "blobs"))
	return slices.DeleteFunc(nodes, func(name string) bool { return strings.HasSuffix(name, tailSuffix) }), named(err)
}

// Head implements [state.Store].
func (s *Store) Head(ctx context.Context, job string) ([]byte, error) {
	head, err := s.client.get(ctx, s.node(job, "head"))
	return head.data, named(err)
}

// Jobs implements [state.Store]. It ignores nodes that are not a job's.
func (s *Store) Jobs(ctx context.Context) (jobs []string, _ error) {
	nodes, err := s.client.children(ctx, s.root)
	if err != nil {
		return nil, named(err)
	}
	for _, node := range nodes {
		job, _ := url.QueryUnescape(strings.TrimPrefix(node, jobPrefix))
		if path.Base(s.node(job)) != node {
			continue
		}
		if _, err := s.Head(ctx, job); err == nil {
			jobs = append(jobs, job)
		} else if !errors.Is(err, state.ErrNotFound) {
			return nil, err
		}
	}
	return jobs, nil
}

func named(err error) error {
	if err != nil {
		return fmt.Errorf("zkstore: %w", err)
	}
	return nil
}
