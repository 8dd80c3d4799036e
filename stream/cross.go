package stream

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/engine"
)

// A spread says which shards of a job have a node's records.
type spread int

const (
	anywhere  spread = iota
	withOwner        // of the pair's key
	withLeader
)

// toOwners returns a node's pairs, each on the shard that owns its key.
func toOwners[K comparable, V any](in *node[Pair[K, V]], site *engine.Site) *node[Pair[K, V]] {
	job := in.job
	if job.shard.Alone() || in.spread == withOwner {
		return in
	}
	keys, values := wireFor(job, site, codec.ForKey[K]), wireFor(job, site, codec.For[V])
	write := func(w *codec.Writer, pair Pair[K, V]) (shard int) {
		keys.Write(w, pair.Key)
		shard = job.shard.OfKey(w.Bytes)
		values.Write(w, pair.Value)
		return shard
	}
	read := func(r *codec.Reader) Pair[K, V] { return Pair[K, V]{keys.Read(r), values.Read(r)} }
	return cross(in, site, crossing[Pair[K, V]]{to: withOwner, write: write, read: read}, keys.Schema, values.Schema)
}

// toLeader returns all of a node's records on the leading shard.
func toLeader[T any](in *node[T], site *engine.Site) *node[T] {
	if in.job.shard.Alone() || in.spread == withLeader {
		return in
	}
	c := wireFor(in.job, site, codec.For[T])
	write := func(w *codec.Writer, record T) int { c.Write(w, record); return 0 }
	return cross(in, site, crossing[T]{to: withLeader, write: write, read: c.Read}, c.Schema)
}

// wireFor is codecFor for what passes between shards.
func wireFor[T any](job *Job, site *engine.Site, find func() (*codec.Codec[T], error)) *codec.Codec[T] {
	c, err := find()
	if err != nil {
		job.report(site, fmt.Errorf("its records cannot pass between shards: %w", err))
	}
	return cmp.Or(c, new(codec.Codec[T]))
}

// A crossing carries each batch of a node between the shards of a job. A letter
// is a list of parcels, each a branch and then a blob of records. Each sender's
// records keep their order, and those of a union's earlier branch come first.
type crossing[T any] struct {
	to spread
	// write encodes a record into an empty writer, and returns its shard.
	write func(*codec.Writer, T) (shard int)
	read  func(*codec.Reader) T
}

type parcel struct {
	branch int
	data   []byte
}

// cross leaves the records' event times behind.
func cross[T any](in *node[T], site *engine.Site, c crossing[T], schemas ...codec.Schema) *node[T] {
	job, input := in.job, collect(in, site)
	slot, result := len(job.graph.Crossings), newNode[T](job, site, in.cadence)
	job.graph.Crossings, result.spread = append(job.graph.Crossings, fmt.Sprint(site.Operator, c.to, schemas)), c.to
	result.finishWith(site, func(step *engine.Step) {
		parcels, err := unpack(step.Trade(slot, c.pack(step, job, input), c.to == withOwner || job.shard.Leads()))
		step.Fail(err)
		step.Parallel(len(parcels), func(lane *engine.Lane, i int) { lane.Fail(readFrame(parcels[i].data, c.read, result.emitter(lane))) })
	})
	return result
}

// pack empties a buffer into letters.
func (c *crossing[T]) pack(step *engine.Step, job *Job, input buffer[T]) map[int][]byte {
	var tasks [][]run[T]
	for branch := range runs(input.sorted(step), func(r run[T]) int { return r.order.Branch }) {
		tasks = slices.AppendSeq(tasks, slices.Chunk(branch, 2*taskSize/pageSize))
	}
	packed := make([][][]byte, len(tasks)) // by task and shard
	step.Parallel(len(tasks), func(lane *engine.Lane, i int) {
		var w codec.Writer
		packed[i] = make([][]byte, job.shard.Count)
		for _, r := range tasks[i] {
			for _, record := range r.records {
				w.Bytes = w.Bytes[:0]
				to := &packed[i][c.write(&w, record)]
				*to = append(*to, w.Bytes...)
			}
		}
		lane.Fail(w.Err)
	})
	letters := map[int][]byte{0: nil, job.shard.Index: nil}
	for shard := 0; c.to == withOwner && shard < job.shard.Count; shard++ {
		letters[shard] = nil
	}
	for i, byShard := range packed {
		for shard, data := range byShard {
			if len(data) > 0 {
				letters[shard] = parcel{tasks[i][0].order.Branch, data}.appendTo(letters[shard])
			}
		}
	}
	input.clear(step)
	return letters
}

func (p parcel) appendTo(letter []byte) []byte {
	w := codec.Writer{Bytes: letter}
	w.Uint(uint64(p.branch))
	w.Blob(p.data)
	return w.Bytes
}

// unpack returns the parcels of letters in the order of their records.
func unpack(letters [][]byte) (parcels []parcel, _ error) {
	for _, letter := range letters {
		r := codec.Reader{Bytes: letter}
		for r.More() {
			parcels = append(parcels, parcel{int(r.Uint()), r.Blob()})
		}
		if r.Err != nil {
			return nil, r.Err
		}
	}
	slices.SortStableFunc(parcels, func(a, b parcel) int { return a.branch - b.branch })
	return parcels, nil
}
