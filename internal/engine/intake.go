package engine

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/watermark"
)

// A Block is a source's unit of work.
type Block struct {
	// Range has no partition if the block cannot be read again.
	Range checkpoint.Range
	// Origin, unless it is empty, names the partition in skips.
	Origin string
	// Size is the memory that the block's records keep alive.
	Size int
	// Frame is the block's records, encoded, if the journal must save them.
	Frame []byte
	// Run, unless it is nil, passes the block's records down the graph.
	Run func(*Lane) error
	// Slice, unless it is nil, returns a Run for the records at some offsets.
	Slice func(from, until int64) func(*Lane) error
	// Drops says that Run drops bad records, and notes them in the lane's Outcome.
	Drops bool

	tag int64 // its place in the journal, if it has one
}

// The intake fills rounds: it runs the sources' blocks on the workers as they
// arrive, and makes the sources wait when a round has used up the budget.
type intake struct {
	ctx        context.Context
	budget     int
	wholeTicks bool
	queue      chan task
	clock      Clock
	inlets     []*Inlet
	eventTime  bool
	unfilled   []*Lane // for batches with no input
	// crowded says that much is waiting for the watermark.
	crowded atomic.Bool

	mu      sync.Mutex
	filling *round
	idle    []*Lane // those that filling does not use
	journal journal
	ballast ballast
	tables  int // the most that a round has held in combiners' tables
	tracker *watermark.Tracker
	// replaying lifts the budget, since the round's input is already decided.
	replaying bool
	resuming  bool // until the backlog has been read
}

type task struct {
	Block
	round  *round
	source *Inlet
	order  Order
	// advance is what the round was charged before the block ran. Without it, the
	// blocks in the queue could take many times the budget.
	advance int
}

func newIntake(ctx context.Context, config Config, graph *Graph) *intake {
	lanes := make([]*Lane, Lanes(config.Workers))
	for i := range lanes {
		lanes[i] = &Lane{Index: i, Records: padded[int](len(graph.Sources)), Flows: padded[int](len(graph.Edges)), Seen: padded[watermark.Sighting](len(graph.Clocks))}
	}
	in := &intake{
		ctx:        ctx,
		budget:     config.Budget,
		wholeTicks: graph.WholeTicks,
		clock:      config.Clock,
		eventTime:  len(graph.Clocks) > 0,
		tracker:    watermark.New(graph.Clocks, config.Interval, config.durable),
		queue:      make(chan task, 2*config.Workers),
		idle:       lanes[config.Workers : 2*config.Workers],
		unfilled:   lanes[2*config.Workers:],
		journal:    newJournal(),
	}
	in.fill(lanes[:config.Workers])
	return in
}

func (in *intake) fill(lanes []*Lane) {
	if in.filling = newRound(lanes); in.eventTime {
		in.filling.opened = make(chan struct{})
	}
}

// open lets the next round take input, on event time. It never expires if
// expires is zero.
func (in *intake) open(bounds checkpoint.Bounds, expires time.Time) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if r := in.filling; r.opened != nil {
		close(r.opened)
		r.opened, r.bounds, r.expires = nil, bounds, expires
	}
}

// admit adds blocks, together, to the round that is filling, and returns it.
func (in *intake) admit(source *Inlet, blocks []Block) (*round, error) {
	r, tasks, wait := in.enter(source, blocks)
	for ; tasks == nil && in.ctx.Err() == nil; r, tasks, wait = in.enter(source, blocks) {
		select {
		case <-wait:
		case <-in.ctx.Done():
		}
	}
	for _, t := range tasks {
		select {
		case in.queue <- t:
		case <-in.ctx.Done():
		}
	}
	return r, context.Cause(in.ctx)
}

// enter makes blocks part of the filling round, or says what to wait for.
func (in *intake) enter(source *Inlet, blocks []Block) (r *round, tasks []task, wait <-chan struct{}) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if r = in.filling; r.opened != nil {
		return r, nil, r.opened
	}
	r.expired = r.expired || !r.expires.IsZero() && in.clock.Now().After(r.expires)
	if in.ctx.Err() != nil || r.shut || r.expired || !in.replaying && (r.err != nil || r.full) {
		return r, nil, r.sealed
	}
	for _, block := range blocks {
		tasks = append(tasks, in.place(r, source, block))
	}
	return r, tasks, nil
}

func (in *intake) place(r *round, source *Inlet, block Block) task {
	input := r.input(source.Name)
	order := Order{Stage: source.index, Partition: -1, Seq: r.blocks}
	if block.Range.Partition != "" {
		order.Partition = input.add(block.Range)
	}
	source.fronts.pass(block.Range)
	if block.Frame != nil {
		block.tag = in.journal.add(source.Name, block.Frame)
	}
	input.Journal = max(input.Journal, block.tag)
	in.ballast.note(block.Size)
	r.blocks++
	r.unfinished++
	in.charge(r, source.lastHeld)
	return task{block, r, source, order, source.lastHeld}
}

// charge counts bytes against a round's budget.
func (in *intake) charge(r *round, bytes int) {
	r.held += bytes
	if r.full = r.full || r.held >= in.budget; r.full && !in.wholeTicks {
		r.signalReady()
	}
}

// work runs blocks on one lane of each round, until the run ends.
func (in *intake) work(worker int) {
	for {
		select {
		case t := <-in.queue:
			in.run(t, t.round.lanes[worker])
			runtime.Gosched() // lets the source refill the queue, and the collector finish marking
		case <-in.ctx.Done():
			return
		}
	}
}

func (in *intake) run(t task, lane *Lane) {
	var err error
	lane.Bounds, lane.Outcome = t.round.bounds, Outcome{}
	clear(lane.Seen)
	if lane.held, lane.tables, lane.pinned = len(t.Frame), 0, false; t.Run != nil && lane.err == nil {
		err = t.blame(lane, lane.run(t.source.Site, t.order, func(lane *Lane) {
			err := t.source.failed(t.runUnskipped(lane))
			lane.err = cmp.Or(lane.err, err)
		}))
	}
	if lane.pinned {
		lane.held += t.Size
	}

	in.mu.Lock()
	defer in.mu.Unlock()
	in.charge(t.round, lane.held-t.advance)
	t.source.lastHeld = lane.held
	t.round.tables += lane.tables
	in.tables = max(in.tables, t.round.tables)
	if err != nil {
		t.round.fail(t.order.Seq, err)
	}
	if t.Drops && t.Range.Partition != "" {
		input := t.round.input(t.source.Name)
		input.outcomes = append(input.outcomes, blockOutcome{lane.Outcome, t.order.Seq, t.Range.Partition})
	}
	in.noteTimes(t, lane)
	t.round.finishOne()
}

// current returns the round that is filling, and whether it has any input.
func (in *intake) current() (r *round, hasInput bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.filling, in.filling.blocks > 0
}

// shut keeps any more blocks out of the round that is filling.
func (in *intake) shut() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.filling.shut = true
}

// seal starts the next round, and returns the last once its blocks have run.
// The round before that must have been finished.
func (in *intake) seal(ctx context.Context) (*round, error) {
	in.mu.Lock()
	r := in.filling
	if in.fill(in.idle); in.eventTime {
		in.sealFronts(r)
	}
	in.idle, in.replaying, r.backlog = r.lanes, false, in.inBacklog()
	for _, inlet := range in.inlets {
		r.ended = append(r.ended, inlet.fronts.ended)
	}
	r.finishOne()
	in.mu.Unlock()
	close(r.sealed)

	select {
	case <-r.finished:
		return r, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// rank orders a source's partitions in the filling round as ranges do, in
// whatever order their blocks then come.
func (in *intake) rank(source string, ranges []checkpoint.Range) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range ranges {
		in.filling.input(source).add(r)
	}
}

// spare returns a round with no input.
func (in *intake) spare() *round { return newRound(in.unfilled) }
