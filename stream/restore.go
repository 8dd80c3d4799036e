package stream

import (
	"slices"
	"sync"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/entry"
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
	return readFrame(frame.Data, read, func(chunk []Pair[K, entry.State[V]]) { router.route(chunk, apply) })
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
