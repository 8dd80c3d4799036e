package stream

import (
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/operator/keyed/timerqueue"
)

// keyedState is a value for each key that lasts from batch to batch. It is the
// mechanism behind every stateful operator that is not a window.
type keyedState[K comparable, S any] struct {
	job     *Job
	site    *engine.Site
	entry   *engine.Stored
	cadence cadence
	codec   entry.Codec[K, S]
	stripes []*stateStripe[K, S]

	initial map[K]S
	ttl     time.Duration
	// These are nil until someone asks for them.
	snapshots, expired *node[Pair[K, S]]
	committed          *Committed[K, S]

	stored  bool // the checkpoint had this state, so the initial state is spent
	running bool // this run has had a batch
	// ttlsBegun says that the keys that this run started with all have a TTL running.
	ttlsBegun bool
	// exact says that each record and deadline is taken at its own event time.
	exact bool
}

type stateStripe[K comparable, S any] struct {
	*table.Table[K, cell[S]]
	changed []table.ID
	times   []entry.Times // by ID, as far as any key has times
	agenda  timerqueue.Queue
	now     int64 // the time of the batch, or if it is exact, of what is being handled
}

// A key stays in the table while it has a value or a timer.
type cell[S any] struct {
	value           S
	exists, changed bool
	reduced         bool // in this batch, by RunningReduceByKey
}

func newKeyedState[K comparable, S any](job *Job, site *engine.Site, c cadence) *keyedState[K, S] {
	s := &keyedState[K, S]{job: job, site: site, cadence: c, codec: entryCodec[K, S](job, site)}
	s.stripes = perStripe(job, func() *stateStripe[K, S] { return &stateStripe[K, S]{Table: table.New[K, cell[S]](s.codec.Keys.Clone)} })
	c.checkFinal(job, site)
	s.entry = &engine.Stored{
		Site:    site,
		Layout:  checkpoint.Layout{Kind: checkpoint.KeyedState, Key: s.codec.Keys.Schema, Value: s.codec.Values.Schema, EventTime: c.clock != batchClock},
		Restore: s.restore,
		Expect:  s.expect,
	}
	job.store(s.entry)
	return s
}

// set gives a key its value, or takes it away.
func (s *stateStripe[K, S]) set(id table.ID, value S, exists bool) {
	c := s.change(id)
	c.value, c.exists = value, exists
}

// change returns a key's cell, and notes that it must be saved.
func (s *stateStripe[K, S]) change(id table.ID) *cell[S] {
	c := s.At(id)
	if !c.changed {
		c.changed, s.changed = true, append(s.changed, id)
	}
	return c
}

// eachBatch makes update the operator's work in each of its batches.
func (s *keyedState[K, S]) eachBatch(update func(*engine.Step)) {
	s.job.barrier(s.site, func(step *engine.Step) {
		if !s.cadence.fires(step) {
			return
		}
		now := s.cadence.time(step)
		if s.cadence.clock == recordClock { // so that nothing expires too soon
			now = max(step.Newest, step.Stamp.Watermark)
		}
		for _, stripe := range s.stripes {
			stripe.now = now
		}
		if !s.running {
			step.Serial(func(*engine.Lane) { s.start() })
		}
		if s.ttl != 0 && !s.ttlsBegun {
			s.beginTTLs(step, now)
		}
		update(step)
		if s.committed != nil {
			s.mirror(step)
		}
		s.finish(step)
	})
}

func (s *keyedState[K, S]) start() {
	s.running = true
	if !s.stored {
		s.loadInitial()
	}
	for _, stripe := range s.stripes {
		s.armRestored(stripe)
	}
}

func (s *keyedState[K, S]) loadInitial() {
	router := newRouter[K, S](s.job)
	out := output[Pair[K, S]]{emit: func(chunk []Pair[K, S]) {
		router.route(chunk, func(i int, pairs []Pair[K, S]) {
			for j, id := range s.stripes[i].Insert(table.KeysOf(pairs)) {
				s.stripes[i].set(id.Abs(), s.codec.Values.Clone(pairs[j].Value), true)
			}
		})
	}}
	var w codec.Writer
	for key, value := range s.initial {
		w.Bytes = w.Bytes[:0]
		if s.codec.Keys.Write(&w, key); s.job.shard.OwnsKey(w.Bytes) {
			out.add(Pair[K, S]{key, value})
		}
	}
	out.flush()
}

// finish ends a batch by saving what has changed.
func (s *keyedState[K, S]) finish(step *engine.Step) {
	change := newDraft(step, len(s.stripes), checkpoint.Forever)
	step.Parallel(len(s.stripes), func(lane *engine.Lane, i int) {
		stripe := s.stripes[i]
		change.write(i, func(out *framer) { s.write(out, stripe, change.snapshot) })
		s.settle(stripe)
		if s.snapshots != nil {
			s.emitAll(stripe, s.snapshots.output(lane))
		}
	})
	keys := 0
	for _, stripe := range s.stripes {
		keys += stripe.Len()
	}
	change.save(keys, 0)
}

// settle deletes the keys that have nothing left, and copies new values so that
// they share no memory with the batch's records.
func (s *keyedState[K, S]) settle(stripe *stateStripe[K, S]) {
	for _, id := range stripe.changed {
		c := stripe.At(id)
		if !c.exists {
			c.value = *new(S)
		}
		c.value, c.changed = s.codec.Values.Clone(c.value), false
		if s.arm(stripe, id); !stripe.holds(id) {
			stripe.remove(id)
		}
	}
	stripe.changed = stripe.changed[:0]
}

func (s *stateStripe[K, S]) holds(id table.ID) bool {
	return s.At(id).exists || s.timesOf(id).Timer != 0
}

func (s *stateStripe[K, S]) remove(id table.ID) {
	s.setTimes(id, entry.Times{})
	s.Delete(id)
}

func (s *keyedState[K, S]) emitAll(stripe *stateStripe[K, S], out *output[Pair[K, S]]) {
	share := unshared(s.codec.Values)
	for id, c := range stripe.All() {
		if c.exists {
			out.add(Pair[K, S]{stripe.Key(id), share(c.value)})
		}
	}
	out.flush()
}
