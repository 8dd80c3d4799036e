package stream

import (
	"cmp"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/grid"
	"github.com/weirstream/weir/internal/engine"
)

// A waitingRoom holds records until the watermark passes them, and then gives
// them out in order of time. Its log has those that outlast their batch, each
// frame tagged with a time after all of its own.
type waitingRoom[T any] struct {
	codec   *codec.Codec[stamped[T]]
	input   buffer[stamped[T]]
	seconds []int64 // those that have records, in order
	// records are in pieces, so that a crowded second is not copied as it grows.
	records map[int64][][]stamped[T]
	count   int
	weight  int // about the bytes of a record
}

// inKeyOrder returns a function that gives each batch of the shard's keys in order
// of arrival, or if the node is timed, the pairs that are due and their times.
func inKeyOrder[K comparable, V any](in *node[Pair[K, V]], site *engine.Site) func(*engine.Step) ([]Pair[K, V], []int64) {
	if in.checkTimes(site); !in.timed {
		input := collect(toOwners(in, site), site)
		return func(step *engine.Step) ([]Pair[K, V], []int64) { return input.take(step), nil }
	}
	due := inTimeOrder(in, site)
	if !in.job.shard.Alone() {
		due = dueAtOwners(in, site, due)
	}
	return func(step *engine.Step) ([]Pair[K, V], []int64) { return unzip(due(step)) }
}

// dueAtOwners takes pairs to their keys' shards once they are due. They wait where
// they were read, so a waiting room can go to any shard when the job is resharded.
func dueAtOwners[K comparable, V any](in *node[Pair[K, V]], site *engine.Site, due func(*engine.Step) []stamped[Pair[K, V]]) func(*engine.Step) []stamped[Pair[K, V]] {
	leaving := newNode[Pair[K, stamped[V]]](in.job, site, in.cadence)
	leaving.finishWith(site, func(step *engine.Step) {
		pairs := due(step)
		leaving.eachChunk(step, len(pairs), nil, func(from, until int, out *output[Pair[K, stamped[V]]]) {
			for _, p := range pairs[from:until] {
				out.add(Pair[K, stamped[V]]{p.Record.Key, stamped[V]{p.At, p.Record.Value}})
			}
		})
	})
	arrived := collect(toOwners(leaving, site), site)
	return func(step *engine.Step) (pairs []stamped[Pair[K, V]]) {
		for _, p := range arrived.take(step) {
			pairs = append(pairs, stamped[Pair[K, V]]{p.Value.At, Pair[K, V]{p.Key, p.Value.Record}})
		}
		slices.SortStableFunc(pairs, byTime)
		return pairs
	}
}

// inTimeOrder returns a function that gives the records of a timed node that are due.
func inTimeOrder[T any](in *node[T], site *engine.Site) func(*engine.Step) []stamped[T] {
	job, own := in.job, in.job.namedSite(site.Operator, site.Name+checkpoint.Waiting)
	r := &waitingRoom[T]{codec: codecFor(job, site, codec.For[stamped[T]]), records: map[int64][][]stamped[T]{}}
	r.input = collect(stamp(in, site, func(record T, at int64) stamped[T] { return stamped[T]{at, record} }), site)
	job.graph.Stored = append(job.graph.Stored, &engine.Stored{
		Site: own, Of: site, Restore: r.restore, Held: func() int { return r.count * r.weight },
		Layout: checkpoint.Layout{Kind: checkpoint.RecordWindow, Value: r.codec.Schema, Window: "until the watermark", EventTime: true},
	})
	var due []stamped[T]
	job.barrier(own, func(step *engine.Step) {
		if in.cadence.fires(step) {
			change := r.admit(step)
			due = r.release(step)
			change.save(r.count, step.Stamp.Watermark)
		}
	})
	return func(*engine.Step) (taken []stamped[T]) {
		taken, due = due, nil
		return taken
	}
}

func (r *waitingRoom[T]) admit(step *engine.Step) *draft {
	parts := slices.Collect(slices.Chunk(r.input.take(step), taskSize))
	change := appendingDraft(step, len(parts))
	step.Parallel(len(parts), func(_ *engine.Lane, i int) {
		var staying []stamped[T]
		for j, record := range parts[i] {
			if record.At >= step.Stamp.Watermark {
				parts[i][j] = r.codec.Clone(record)
				staying = append(staying, record)
			}
		}
		if staying != nil {
			change.writeTagged(i, slices.MaxFunc(staying, byTime).At+1, func(out *framer) { r.codec.WriteAll(out.next(), staying) })
		}
	})
	for _, part := range parts {
		r.add(part)
	}
	return change
}

func (r *waitingRoom[T]) add(records []stamped[T]) {
	secondOf := func(record stamped[T]) int64 { return grid.Floor(record.At, time.Second) }
	for run := range runs(records, secondOf) {
		second := secondOf(run[0])
		if i, found := slices.BinarySearch(r.seconds, second); !found {
			r.seconds = slices.Insert(r.seconds, i, second)
		}
		pieces := r.records[second]
		if len(pieces) == 0 || len(pieces[len(pieces)-1]) >= taskSize {
			pieces = append(pieces, nil)
		}
		pieces[len(pieces)-1], r.records[second] = append(pieces[len(pieces)-1], run...), pieces
	}
	r.count, r.weight = r.count+len(records), weigh(records)/max(len(records), 1)
}

// release leaves out those that an earlier run gave out, and the log still had.
func (r *waitingRoom[T]) release(step *engine.Step) (due []stamped[T]) {
	until := step.Stamp.Watermark
	if step.Flush {
		until = farFuture
	}
	n, _ := slices.BinarySearch(r.seconds, until)
	sorted := make([][]stamped[T], n)
	step.Parallel(n, func(_ *engine.Lane, i int) {
		pieces := r.records[r.seconds[i]]
		if sorted[i] = pieces[0]; len(pieces) > 1 {
			sorted[i] = slices.Concat(pieces...)
		}
		slices.SortStableFunc(sorted[i], byTime)
	})
	for i, second := range r.seconds[:n] {
		records := sorted[i]
		from, _ := slices.BinarySearchFunc(records, stamped[T]{At: step.Bounds.Floor}, byTime)
		end, _ := slices.BinarySearchFunc(records, stamped[T]{At: until}, byTime)
		due, r.records[second], r.count = append(due, records[from:end]...), [][]stamped[T]{records[end:]}, r.count-end
		if end == len(records) {
			delete(r.records, second)
			r.seconds = r.seconds[1:]
		}
	}
	return due
}

func (r *waitingRoom[T]) restore(frame checkpoint.Frame) error {
	return readFrame(frame.Data, r.codec.Read, r.add)
}

func byTime[T any](a, b stamped[T]) int { return cmp.Compare(a.At, b.At) }

func unzip[T any](all []stamped[T]) (records []T, times []int64) {
	records, times = make([]T, len(all)), make([]int64, len(all))
	for i, s := range all {
		records[i], times[i] = s.Record, s.At
	}
	return records, times
}
