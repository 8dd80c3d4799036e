package zkstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
)

// parallelDeletes is how many deletes are in flight, to share the server's syncs.
const parallelDeletes = 64

// Swap reads the blobs' names and the head, and then writes the head if its
// version is unchanged. That is atomic, since only a swap deletes blobs, and
// unlike a multi-op it takes any number of names.
func (s *Store) Swap(ctx context.Context, job string, swap state.Swap) error {
	return named(s.swap(ctx, job, swap))
}

func (s *Store) swap(ctx context.Context, job string, swap state.Swap) error {
	if len(swap.New) > maxNode {
		return retry.Permanent(fmt.Errorf("the checkpoint's head has %d bytes, and a ZooKeeper node holds %d; keep this job in a folder, Redis or a SQL database", len(swap.New), maxNode))
	}
	exists, err := s.blobNodes(ctx, job, swap)
	if err != nil {
		return err
	}
	version, err := s.compareHead(ctx, job, swap.Old)
	if err != nil {
		return err
	}
	for _, name := range swap.Needs {
		if !exists[name] {
			return fmt.Errorf("blob %s: %w", name, state.ErrNotFound)
		}
	}
	if err := s.replaceHead(ctx, job, swap, version); err != nil {
		return err
	}
	return s.free(ctx, job, swap.Frees, exists)
}

// blobNodes returns which of the blobs' nodes exist, if the swap names any.
func (s *Store) blobNodes(ctx context.Context, job string, swap state.Swap) (map[string]bool, error) {
	if len(swap.Needs)+len(swap.Frees) == 0 {
		return nil, nil
	}
	nodes, err := s.client.children(ctx, s.node(job, "blobs"))
	exists := make(map[string]bool, len(nodes))
	for _, node := range nodes {
		exists[node] = true
	}
	return exists, err
}

func (s *Store) compareHead(ctx context.Context, job string, old []byte) (version int32, _ error) {
	head, err := s.client.get(ctx, s.node(job, "head"))
	switch found := err == nil; {
	case !found && !errors.Is(err, state.ErrNotFound):
		return 0, err
	case found != (old != nil), !bytes.Equal(head.data, old):
		return 0, state.ErrConflict
	}
	return head.version, nil
}

func (s *Store) replaceHead(ctx context.Context, job string, swap state.Swap, version int32) (err error) {
	node := s.node(job, "head")
	if swap.Old == nil {
		err = s.client.create(ctx, node, swap.New)
	} else {
		err = s.client.set(ctx, node, swap.New, version)
	}
	if errors.Is(err, zk.ErrNodeExists) || errors.Is(err, zk.ErrBadVersion) || errors.Is(err, state.ErrNotFound) {
		return state.ErrConflict
	}
	return err
}

func (s *Store) free(ctx context.Context, job string, names []string, exists map[string]bool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelDeletes)
	for _, name := range names {
		group.Go(func() error {
			for _, node := range []string{name + tailSuffix, name} {
				if !exists[node] {
					continue
				}
				if err := s.client.remove(ctx, s.node(job, "blobs", node)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
