// Package keyed keeps a value for each key from batch to batch, with a TTL and a
// timer. [State] is the mechanism behind every stateful operator but the fixed
// windows, and the rest of the package is those operators.
package keyed

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/keyed/timerqueue"
	"github.com/weirstream/weir/internal/operator/statelog"
)

// A State is the keyed state of one operator.
type State[K comparable, S any] struct {
	// Initial is the state before the first batch, unless the checkpoint has one.
	Initial map[K]S

	settings
	codec   entry.Codec[K, S]
	stripes []*stripe[K, S]
	// These are nil until someone asks for them.
	snapshots, expired *flow.Node
	onCommit           func(batch int64, at time.Time, changes [][]statelog.Entry[K, S])

	restored  bool // the checkpoint had this state
	running   bool // this run has had a batch
	published bool // onCommit has been given every key
}

// settings are the part of a [State] that does not depend on its types.
type settings struct {
	input *flow.Node
	plan  *engine.State
	ttl   time.Duration
	// exact says that each record and deadline is taken at its own event time.
	exact bool
	// ttlsBegun says that the keys that this run started with all have a TTL running.
	ttlsBegun bool
}

// A stripe has the keys that one worker handles in a batch.
type stripe[K comparable, S any] struct {
	table.Table[K, cell[S]]
	changed []table.ID
	times   []entry.Times // by ID, up to the last key that has ever had one
	queue   timerqueue.Queue
	now     int64 // the time of the batch, or if the state is exact, of what is being handled
}

// A cell is a key's value. The key stays in the table while it has a value or a timer.
type cell[S any] struct {
	value           S
	exists, changed bool
	reduced         bool // in this batch, by RunningReduce
}

func newState[K comparable, S any](in *flow.Node, site *worker.Site) *State[K, S] {
	s := &State[K, S]{codec: statelog.EntryCodec[K, S](in.Graph, site)}
	for range in.Graph.Stripes() {
		s.stripes = append(s.stripes, &stripe[K, S]{Table: table.New[K, cell[S]](s.codec.Keys.Clone)})
	}
	in.CheckFinal(site)
	layout := checkpoint.Layout{Kind: checkpoint.KeyedState, Key: s.codec.Keys.Schema, Value: s.codec.Values.Schema, EventTime: in.Timing.Domain != flow.BatchTime}
	s.input, s.plan = in, &engine.State{Site: site, Layout: layout, Restore: s.restore, Expect: s.expect}
	in.Graph.AddState(s.plan)
	return s
}

// Graph returns the graph that the operator is in.
func (s *settings) Graph() *flow.Graph { return s.input.Graph }

// SetTTL drops a key's value once it has had no record for so long.
func (s *settings) SetTTL(site *worker.Site, ttl time.Duration) {
	s.ttl = ttl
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
	return s.outlet(&s.expired, "expired")
}

// Snapshots returns the node of the whole state after each batch.
func (s *State[K, S]) Snapshots() flow.Of[flow.Pair[K, S]] { return s.outlet(&s.snapshots, "state") }

// outlet returns one of the state's own nodes, making it if need be.
func (s *State[K, S]) outlet(n **flow.Node, name string) flow.Of[flow.Pair[K, S]] {
	if *n == nil {
		*n = s.input.StageOutput(s.plan.Site, erased.TypeOf[flow.Pair[K, S]]()).Place(flow.WithOwner)
		(*n).Outlet = name
	}
	return flow.Of[flow.Pair[K, S]]{Node: *n}
}

// OnCommit has f called after each of the operator's commits, with copies of the
// entries that changed, by stripe. The first call of a run has every key.
func (s *State[K, S]) OnCommit(f func(batch int64, at time.Time, changes [][]statelog.Entry[K, S])) {
	s.onCommit = f
	s.input.Graph.AllowEnd(s.plan.Site)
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

func (s *stripe[K, S]) holds(id table.ID) bool { return s.At(id).exists || s.timesOf(id).Timer != 0 }

func (s *stripe[K, S]) remove(id table.ID) {
	s.setTimes(id, entry.Times{})
	s.Index.Delete(id)
}

// eachBatch makes update the operator's work in each of its batches.
func (s *State[K, S]) eachBatch(update func(*engine.Step)) {
	s.input.Graph.AddStage(s.plan.Site, func(step *engine.Step) {
		if !s.input.Timing.Fires(step) {
			return
		}
		now := s.batchTime(step)
		for _, stripe := range s.stripes {
			stripe.now = now
		}
		if !s.running {
			step.Serial(func(*worker.Lane) { s.start() })
		}
		if at, begin := s.ttlStart(step); begin {
			step.Parallel(len(s.stripes), func(_ *worker.Lane, i int) { s.beginTTLs(s.stripes[i], at) })
		}
		update(step)
		if s.onCommit != nil {
			s.copyChanges(step)
		}
		s.save(step)
	})
}

// start loads the initial state, and sets the deadlines of the keys that the run
// starts with. With no TTL now, the time when one began is dropped.
func (s *State[K, S]) start() {
	s.running = true
	if !s.restored {
		s.loadInitial()
	}
	for _, stripe := range s.stripes {
		if len(stripe.times) == 0 {
			continue
		}
		for id := range stripe.Index.All() {
			if s.ttl == 0 {
				stripe.setTouched(id, 0)
			}
			s.schedule(stripe, id)
		}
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
		s.codec.Keys.Write(&w, key)
		if g.Shard.OwnsKey(w.Bytes) {
			out.Add(flow.Pair[K, S]{key, s.codec.Values.Clone(value)})
		}
	}
	out.Flush()
}

// copyChanges copies what a batch has changed, for onCommit.
func (s *State[K, S]) copyChanges(step *engine.Step) {
	changes := make([][]statelog.Entry[K, S], len(s.stripes))
	step.Parallel(len(s.stripes), func(_ *worker.Lane, i int) {
		stripe := s.stripes[i]
		ids := stripe.changed
		if !s.published {
			ids = slices.Collect(stripe.Index.All())
		}
		for _, id := range ids {
			state := entry.State[S]{Exists: stripe.At(id).exists}
			if state.Exists {
				state.Value = s.codec.Values.Clone(stripe.At(id).value)
			}
			changes[i] = append(changes[i], statelog.Entry[K, S]{stripe.Key(id), state})
		}
	})
	s.published = true
	step.AfterCommit(func() { s.onCommit(step.ID, time.Unix(0, s.input.Timing.Time(step)), changes) })
}

// emitAll sends a stripe's values to the snapshots' consumers.
func (s *State[K, S]) emitAll(stripe *stripe[K, S], lane *worker.Lane) {
	out := flow.NewOutput(flow.Of[flow.Pair[K, S]]{Node: s.snapshots}, lane)
	for id := range stripe.Index.All() {
		c := *stripe.At(id)
		if s.codec.Values.Mutable {
			c.value = s.codec.Values.Clone(c.value)
		}
		if c.exists {
			out.Add(flow.Pair[K, S]{stripe.Key(id), c.value})
		}
	}
	out.Flush()
}
