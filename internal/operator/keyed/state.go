// Package keyed keeps a value for each key from batch to batch, with a TTL and a
// timer. [State] is the mechanism behind every stateful operator but the fixed
// windows, and the rest of the package is those operators.
package keyed

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/internal/operator/keyed/timerqueue"
	"github.com/weirstream/weir/internal/operator/stored"
	"github.com/weirstream/weir/internal/shard"
)

// A State is the keyed state of one operator. Its tables are a cache of its tree: a key that is
// not in them is cold, and must be fetched before it is used.
type State[K comparable, S any] struct {
	// Initial is the state before the first batch, unless the checkpoint has one.
	Initial map[K]S

	settings
	keys    *codec.Codec[K]
	values  *codec.Codec[S] // nil unless each key is one row
	shape   shape[S]
	stripes []*stripe[K, S]
	// These are nil until someone asks for them.
	snapshots, expired *flow.Node
	published          *Published[K, S]
}

// settings are the part of a [State] that does not depend on its types.
type settings struct {
	store *stored.State
	input *flow.Node
	ttl   time.Duration
	// lifetime is the one that the code has. The rows may have been written for another.
	lifetime checkpoint.Lifetime
	// exact says that each record and deadline is taken at its own event time.
	exact bool

	// now is the time of the batch, and floor the watermark before it.
	now, floor int64
	// cold is about how many keys are not in memory.
	cold atomic.Int64
	// warming has the hashes that are still to be loaded, while all keys are being.
	warming []shard.Hashes
	// passing is for how many more saves the tables keep no key beyond its batch.
	passing int
	running bool // this run has had a batch
}

// A stripe has the keys that one worker handles in a batch.
type stripe[K comparable, S any] struct {
	table.Table[K, cell[S]]
	changed []table.ID
	times   []times // by ID, up to the last key that has ever had one
	queue   timerqueue.Queue
	now     int64 // the time of the batch, or if the state is exact, of what is being handled
	fetch   fetch
}

// A cell is a key's value. The key stays in the table while it has a value or a timer.
type cell[S any] struct {
	value           S
	exists, changed bool
	stored          bool // the tree may have a live row for the key
	reduced         bool // in this batch, by RunningReduce
}

// A shape is how a key's state is laid out in rows.
type shape[S any] interface {
	// load adds one of a key's rows, which come in order, to its cell and its times.
	load(c *cell[S], t *times, row *sst.Row, horizon int64) error
	// write adds the rows that have changed, or all of them. The writer has the key.
	write(out *stored.Writer, c *cell[S], t times, all bool)
	// settle copies what is new in a value, so that it shares no memory with the batch's records.
	settle(value *S)
	// respan moves a key's ends from one span to the code's, and returns its new times.
	respan(c *cell[S], t times, from time.Duration, ttlStart int64) times
}

// newState leaves the caller to set the shape.
func newState[K comparable, S any](in *flow.Node, site *worker.Site, keys *codec.Codec[K], layout checkpoint.Layout) *State[K, S] {
	s := &State[K, S]{keys: keys}
	s.stripes = flow.PerStripe(in.Graph, s.newStripe)
	in.CheckFinal(site)
	layout.EventTime = in.Timing.Domain != flow.BatchTime
	s.input, s.store = in, stored.New(in.Graph, site, layout, s.open)
	s.store.Memory, s.store.Evict, s.store.Rekey = s.memory, s.evict, stored.Rekey(keys.Untyped)
	in.Graph.AddState(&s.store.State)
	return s
}

func (s *State[K, S]) newStripe() *stripe[K, S] {
	return &stripe[K, S]{Table: table.New[K, cell[S]](s.keys.Clone), now: s.now}
}

// newPassingStripe returns a stripe for keys that stay no longer than their batch.
func (s *State[K, S]) newPassingStripe() *stripe[K, S] {
	return &stripe[K, S]{Table: table.Scratch[K, cell[S]](table.Borrow), now: s.now}
}

// hasSubs reports whether a key may have several rows.
func (s *settings) hasSubs() bool { return s.store.Layout.Kind != checkpoint.KeyedState }

func (s *settings) open(context.Context) error {
	if !s.store.Complete {
		s.cold.Store(int64(s.store.Memo.Keys))
	}
	return nil
}

// Graph returns the graph that the operator is in.
func (s *settings) Graph() *flow.Graph { return s.input.Graph }

// SetTTL drops a key's value once it has had no record for so long.
func (s *settings) SetTTL(site *worker.Site, ttl time.Duration) {
	s.ttl, s.lifetime.Span = ttl, ttl
	if ttl <= 0 {
		s.input.Graph.Refusef(site, "the TTL %v is not positive; try time.Hour", ttl)
	}
}

// Expired returns the node of the values that the TTL drops.
func (s *State[K, S]) Expired(site *worker.Site) flow.Of[flow.Pair[K, S]] {
	s.input.Graph.CheckLater(func() {
		if s.ttl == 0 {
			s.input.Graph.Refusef(site, "nothing expires without a TTL; add WithTTL")
		}
	})
	s.lifetime.Watched = true
	return s.outlet(&s.expired, "expired")
}

// Snapshots returns the node of the whole state after each batch.
func (s *State[K, S]) Snapshots() flow.Of[flow.Pair[K, S]] { return s.outlet(&s.snapshots, "state") }

// outlet returns one of the state's own nodes, making it if need be.
func (s *State[K, S]) outlet(n **flow.Node, name string) flow.Of[flow.Pair[K, S]] {
	if *n == nil {
		*n = s.input.StageOutput(s.store.Site, erased.TypeOf[flow.Pair[K, S]]()).Place(flow.WithOwner)
		(*n).Outlet = name
	}
	return flow.Of[flow.Pair[K, S]]{Node: *n}
}

// set gives a key its value, or takes it away.
func (s *stripe[K, S]) set(id table.ID, value S, exists bool) {
	c := s.change(id)
	c.value, c.exists = value, exists
}

// change returns a key's cell, and notes that it must be saved.
func (s *stripe[K, S]) change(id table.ID) *cell[S] {
	c := s.At(id)
	if !c.changed {
		c.changed = true
		s.changed = append(s.changed, id)
	}
	return c
}

func (s *stripe[K, S]) holds(id table.ID) bool { return s.At(id).exists || s.timesOf(id).timer != 0 }

// eachBatch makes update the operator's work in each of its batches.
func (s *State[K, S]) eachBatch(update func(*engine.Step)) {
	s.input.Graph.AddStage(s.store.Site, func(step *engine.Step) {
		if !s.input.Timing.Fires(step) {
			return
		}
		s.begin(step)
		update(step)
		s.save(step)
		if s.snapshots != nil {
			s.eachStripe(step, s.emitAll)
			s.eachColdKey(step, s.emitAll)
		}
		s.count()
		if s.published != nil {
			s.published.afterBatch(step)
		}
	})
}

func (s *State[K, S]) begin(step *engine.Step) {
	s.now, s.floor = s.batchTime(step), step.Floor
	for _, stripe := range s.stripes {
		stripe.now = s.now
	}
	if !s.store.Memo.Started {
		s.store.Memo.Started = true
		step.Serial(func(*worker.Lane) { s.loadInitial() })
	}
	s.warm(step)
	s.running = true
	if s.store.Memo.Lifetime != s.lifetime {
		s.changeLifetime(step)
	}
}

// A visitor does some work on all of a stripe.
type visitor[K comparable, S any] = func(*worker.Lane, *stripe[K, S])

// eachStripe visits the keys that are in memory.
func (s *State[K, S]) eachStripe(step *engine.Step, visit visitor[K, S]) {
	step.Parallel(len(s.stripes), func(lane *worker.Lane, i int) { visit(lane, s.stripes[i]) })
}

// count sets the number of keys. Cold ones that expire unseen count until a merge drops them.
func (s *State[K, S]) count() {
	keys := 0
	for _, stripe := range s.stripes {
		keys += stripe.Index.Len()
	}
	if !s.store.Complete {
		s.cold.Store(max(min(s.cold.Load(), int64(s.store.Tree.Size().Rows-keys)), 0))
	}
	s.store.Memo.Keys = keys + int(s.cold.Load())
	if !s.hasSubs() {
		s.store.Tree.ExpectLive(s.store.Memo.Keys)
	}
}

func (s *State[K, S]) loadInitial() {
	g := s.input.Graph
	router := g.NewRouter(table.NewHasher[K]())
	insert := func(i int, part erased.Slice) {
		for j, id := range s.stripes[i].Index.Insert(table.KeysIn(part)) {
			s.stripes[i].set(id.Abs(), erased.As[flow.Pair[K, S]](part)[j].Value, true)
		}
	}
	out := flow.OutputTo(func(chunk []flow.Pair[K, S]) { router.Route(erased.Of(chunk), insert) })
	var w codec.Writer
	for key, value := range s.Initial {
		w.Bytes = w.Bytes[:0]
		s.keys.Write(&w, key)
		if g.Shard.OwnsKey(w.Bytes) {
			out.Add(flow.Pair[K, S]{key, s.values.Clone(value)})
		}
	}
	out.Flush()
}

// emitAll sends a stripe's values to the snapshots' consumers.
func (s *State[K, S]) emitAll(lane *worker.Lane, stripe *stripe[K, S]) {
	out := flow.NewOutput(flow.Of[flow.Pair[K, S]]{Node: s.snapshots}, lane)
	for id := range stripe.Index.All() {
		c := *stripe.At(id)
		if s.values.Mutable {
			c.value = s.values.Clone(c.value)
		}
		if c.exists {
			out.Add(flow.Pair[K, S]{stripe.Key(id), c.value})
		}
	}
	out.Flush()
}
