package statelog

import (
	"fmt"
	"sync"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/shard"
)

// An Entry is a key with what its log says of it.
type Entry[K, V any] = flow.Pair[K, entry.State[V]]

// Restore reads a frame of entries and passes each to its stripe, in order.
func Restore[K comparable, V any](g *flow.Graph, frame checkpoint.Frame, c *entry.Codec[K, V], apply func(stripe int, entries []Entry[K, V])) error {
	to := newRestorer(g, frame, table.NewHasher[K](), c.Keys.Untyped, func(stripe int, entries erased.Slice) {
		apply(stripe, erased.As[Entry[K, V]](entries))
	})
	defer to.wait()
	var chunk []Entry[K, V]
	r := codec.Reader{Bytes: frame.Data}
	for r.More() {
		for chunk = chunk[:0]; len(chunk) < flow.ChunkSize && r.More(); {
			key, state := c.Read(&r)
			chunk = append(chunk, Entry[K, V]{key, state})
		}
		if r.Err != nil {
			break
		}
		if err := to.send(erased.Of(chunk)); err != nil {
			return err
		}
	}
	return r.Err
}

// A restorer takes entries to their stripes.
type restorer struct {
	shard  shard.Shard
	keys   *codec.Untyped
	router *flow.Router
	apply  func(stripe int, entries erased.Slice)
	wait   func()
}

func newRestorer(g *flow.Graph, frame checkpoint.Frame, hasher table.Hasher, keys *codec.Untyped, apply func(int, erased.Slice)) *restorer {
	const worthSharing = 256 << 10
	r := &restorer{g.Shard, keys, g.NewRouter(hasher), apply, func() {}}
	if len(frame.Data) > worthSharing {
		r.apply, r.wait = inBackground(g.Stripes(), apply)
	}
	return r
}

var errKeysMoved = fmt.Errorf("%w: a key's omitempty or omitzero tag has changed, which would send its records to a shard that lacks its state; "+
	"undo that, or also rename a field of the key and convert it with job.Migrate, in one process", checkpoint.ErrIncompatible)

func (r *restorer) send(entries erased.Slice) error {
	if !r.ownsAll(entries) {
		return errKeysMoved
	}
	r.router.Route(entries, r.apply)
	return nil
}

// ownsAll reports whether stored keys still belong to this shard. A struct's tags
// are not in its schema, and yet they change the bytes that pick its owner.
func (r *restorer) ownsAll(entries erased.Slice) bool {
	if hasParts := len(r.keys.Schema) > 1; r.shard.Alone() || !hasParts {
		return true
	}
	var w codec.Writer
	for _, pair := range entries.Reflect().Seq2() {
		w.Bytes = w.Bytes[:0]
		r.keys.Write(&w, pair.Field(0))
		if !r.shard.OwnsKey(w.Bytes) {
			return false
		}
	}
	return true
}

// inBackground returns an apply that hands each stripe's entries to a goroutine of
// its own, and a function that waits until they are all done.
func inBackground(stripes int, apply func(int, erased.Slice)) (_ func(int, erased.Slice), wait func()) {
	var workers sync.WaitGroup
	queues, waiting := make([]chan erased.Slice, stripes), make([]erased.Slice, stripes)
	for i := range queues {
		queues[i] = make(chan erased.Slice, 8)
		workers.Go(func() {
			for entries := range queues[i] {
				for chunk := range entries.Chunks(flow.ChunkSize) {
					apply(i, chunk)
				}
			}
		})
	}
	send := func(i int, entries erased.Slice) {
		if waiting[i].Len()+entries.Len() > waiting[i].Cap() {
			queues[i] <- waiting[i]
			waiting[i] = erased.Make(entries.Type(), 0, flow.TaskSize)
		}
		waiting[i] = waiting[i].Append(entries)
	}
	return send, func() {
		for i, queue := range queues {
			queue <- waiting[i]
			close(queue)
		}
		workers.Wait()
	}
}
