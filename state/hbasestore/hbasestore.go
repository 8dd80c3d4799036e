// Package hbasestore keeps checkpoints in HBase, through its REST gateway.
//
// A job has a row head:JOB and a row blob:JOB:NAME for each blob. Every row has
// its content in the column data:value, and the SHA-256 of that in meta:sum.
// Swaps compare the sum and listings read it, so neither touches content.
package hbasestore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
)

type store struct{ *table }

const heads = "head:"

func headKey(job string) string { return heads + escape(job) }

func blobKey(job, name string) string { return "blob:" + escape(job) + ":" + name }

// escape percent-encodes a job's name with = in place of %, which leaves nothing that the gateway
// or a proxy would decode or take for syntax.
func escape(job string) string { return escaper.Replace(url.QueryEscape(job)) }

var escaper = strings.NewReplacer("%", "=", "+", "=20")

func (s store) Put(ctx context.Context, job, name string, data []byte) error {
	return s.use(ctx, func() error { return s.put(ctx, blobKey(job, name), data) })
}

func (s store) Get(ctx context.Context, job, name string) ([]byte, error) {
	if name == state.SelfBlob {
		return nil, state.Self(s)
	}
	return s.content(ctx, blobKey(job, name))
}

func (s store) Head(ctx context.Context, job string) ([]byte, error) {
	return s.content(ctx, headKey(job))
}

func (s store) content(ctx context.Context, key string) (data []byte, err error) {
	err = s.use(ctx, func() error {
		data, err = s.get(ctx, key, valueColumn)
		return err
	})
	return data, err
}

func (s store) List(ctx context.Context, job string) ([]string, error) {
	return s.names(ctx, blobKey(job, ""))
}

func (s store) Jobs(ctx context.Context) (jobs []string, err error) {
	names, err := s.names(ctx, heads)
	for _, name := range names {
		if job, _ := url.QueryUnescape(strings.ReplaceAll(name, "=", "%")); escape(job) == name {
			jobs = append(jobs, job)
		}
	}
	return jobs, err
}

func (s store) names(ctx context.Context, prefix string) (names []string, err error) {
	err = s.use(ctx, func() error {
		names, err = s.suffixes(ctx, prefix)
		return err
	})
	return names, err
}

// Swap checks the needed blobs, replaces the head and frees blobs in three steps, since HBase is
// atomic only within a row. A needed blob cannot vanish between the first two: only another swap
// frees blobs, and this swap then fails with a conflict.
func (s store) Swap(ctx context.Context, job string, swap state.Swap) error {
	return s.use(ctx, func() error {
		if err := s.checkNeeds(ctx, job, swap); err != nil {
			return err
		}
		switch err := s.checkAndPut(ctx, headKey(job), swap.Old, swap.New); {
		case errors.Is(err, state.ErrConflict):
			return s.explainConflict(ctx, job, swap.Old)
		case err != nil:
			return err
		}
		return s.free(ctx, job, swap.Frees)
	})
}

// explainConflict tells an ordinary conflict from a swap that can never succeed, because the head
// is the expected one but its checksum is missing or wrong.
func (s store) explainConflict(ctx context.Context, job string, old []byte) error {
	head, err := s.get(ctx, headKey(job), valueColumn)
	switch {
	case err != nil && !errors.Is(err, state.ErrNotFound):
		return err
	case !bytes.Equal(head, old):
		return state.ErrConflict
	}
	return retry.Permanent(fmt.Errorf("%w: in row %s, %s does not match %s; delete the row, and put a backup in its place with `weir copy --replace`",
		state.ErrCorrupt, headKey(job), sumColumn, valueColumn))
}

// checkNeeds reports a conflict in preference to a missing blob.
func (s store) checkNeeds(ctx context.Context, job string, swap state.Swap) error {
	missing := each(ctx, swap.Needs, func(ctx context.Context, name string) error {
		_, err := s.get(ctx, blobKey(job, name), sumColumn)
		return err
	})
	if !errors.Is(missing, state.ErrNotFound) {
		return missing
	}
	found, err := s.get(ctx, headKey(job), sumColumn)
	switch {
	case err != nil && !errors.Is(err, state.ErrNotFound):
		return err
	case !bytes.Equal(found, expectedSum(swap.Old)):
		return state.ErrConflict
	}
	return missing
}

// free deletes blobs and then lets the millisecond pass, because a delete also
// hides a later put that has the same timestamp.
func (s store) free(ctx context.Context, job string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	defer time.Sleep(time.Millisecond)
	return each(ctx, names, func(ctx context.Context, name string) error {
		return s.delete(ctx, blobKey(job, name))
	})
}

// each makes a request for each name, several at a time, until one fails.
func each(ctx context.Context, names []string, request func(context.Context, string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(connections)
	for _, name := range names {
		group.Go(func() error { return request(ctx, name) })
	}
	return group.Wait()
}
