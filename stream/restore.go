package stream

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/shard"
)

// restoreByStripe reads a frame of entries and passes each to its stripe, in order.
func restoreByStripe[K comparable, V any](job *Job, frame checkpoint.Frame, c *entry.Codec[K, V], apply func(stripe int, entries []Pair[K, entry.State[V]])) error {
	const worthSharing = 256 << 10
	if len(frame.Data) > worthSharing {
		var wait func()
		apply, wait = inBackground(job.stripes(), apply)
		defer wait()
	}
	router := newRouter[K, entry.State[V]](job)
	read := func(r *codec.Reader) (e Pair[K, entry.State[V]]) { e.Key, e.Value = c.Read(r); return e }
	var misplaced error
	err := readFrame(frame.Data, read, func(chunk []Pair[K, entry.State[V]]) {
		misplaced = cmp.Or(misplaced, checkOwned(job.shard, c.Keys, chunk))
		router.route(chunk, apply)
	})
	return cmp.Or(err, misplaced)
}

var errKeysMoved = fmt.Errorf("%w: a key's omitempty or omitzero tag has changed, which would send its records to a shard that lacks its state; "+
	"undo that, or also rename a field of the key and convert it with job.Migrate, in one process", checkpoint.ErrIncompatible)

// checkOwned refuses stored keys that now belong to another shard. A struct's tags
// are not in its schema, and yet they change the bytes that pick its owner.
func checkOwned[K comparable, V any](s shard.Shard, keys *codec.Codec[K], pairs []Pair[K, V]) error {
	if hasParts := len(keys.Schema) > 1; s.Alone() || !hasParts {
		return nil
	}
	var w codec.Writer
	for _, pair := range pairs {
		w.Bytes = w.Bytes[:0]
		keys.Write(&w, pair.Key)
		if !s.OwnsKey(w.Bytes) {
			return errKeysMoved
		}
	}
	return nil
}

// inBackground returns an apply that hands each stripe's records to a goroutine of
// its own, and a function that waits until they are all done.
func inBackground[T any](stripes int, apply func(stripe int, records []T)) (_ func(int, []T), wait func()) {
	var workers sync.WaitGroup
	queues, waiting := make([]chan []T, stripes), make([][]T, stripes)
	for i := range queues {
		queues[i] = make(chan []T, 8)
		workers.Go(func() {
			for records := range queues[i] {
				for chunk := range slices.Chunk(records, chunkSize) {
					apply(i, chunk)
				}
			}
		})
	}
	send := func(i int, records []T) {
		if len(waiting[i])+len(records) > cap(waiting[i]) {
			queues[i] <- waiting[i]
			waiting[i] = make([]T, 0, taskSize)
		}
		waiting[i] = append(waiting[i], records...)
	}
	return send, func() {
		for i, queue := range queues {
			queue <- waiting[i]
			close(queue)
		}
		workers.Wait()
	}
}
