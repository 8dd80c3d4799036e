package main

import (
	"context"
	"crypto/rand"
	"errors"
	"log"
	"os"
	"slices"

	"github.com/weirstream/weir/internal/connector/storeurl"
	"github.com/weirstream/weir/state"
)

// A checkpoint is where one of Weir's jobs keeps its state from one process to the next.
type checkpoint struct {
	address, job string
	// temporary says that the address is a folder of the suite's own.
	temporary bool
}

func (s *suite) newCheckpoint() (checkpoint, error) {
	job := "bench-" + rand.Text()
	if s.store != "" {
		return checkpoint{address: s.store, job: job}, nil
	}
	folder, err := os.MkdirTemp("", "weir-bench-checkpoint-")
	return checkpoint{address: folder, job: job, temporary: true}, err
}

// folders returns those whose files the suite may evict.
func (c checkpoint) folders() []string {
	if c.temporary {
		return []string{c.address}
	}
	return nil
}

func (s *suite) executeOn(ctx context.Context, c checkpoint, t trial) (outcome, error) {
	t.input.keys = slices.Concat(t.input.keys, []string{key("checkpoint", c.address), key("job", c.job)})
	t.folders = c.folders()
	return s.execute(ctx, t)
}

// remove works even if ctx has ended.
func (c checkpoint) remove(ctx context.Context) {
	var err error
	if c.temporary {
		err = os.RemoveAll(c.address)
	} else {
		err = c.freeBlobs(context.WithoutCancel(ctx))
	}
	if err != nil {
		log.Printf("the checkpoint of %s is left behind: %v", c.job, err)
	}
}

// freeBlobs leaves the job's head, which is small and which a store has no way to delete.
func (c checkpoint) freeBlobs(ctx context.Context) error {
	store, err := storeurl.Open(c.address)
	if err != nil {
		return err
	}
	head, err := store.Head(ctx, c.job)
	if errors.Is(err, state.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	blobs, err := store.List(ctx, c.job)
	if err != nil {
		return err
	}
	return store.Swap(ctx, c.job, state.Swap{Old: head, New: head, Frees: blobs})
}
