package intake

import (
	"context"
	"runtime"

	"github.com/weirstream/weir/internal/engine/worker"
)

// A task is a block that has its place in a round.
type task struct {
	Block
	round  *Round
	source *Receiver
	order  worker.Order
	// advance is what the round was charged before the block ran. Without it, the
	// blocks in the queue could take many times the budget.
	advance int
}

// admit adds blocks, together, to the round that is filling, and returns it.
func (in *Intake) admit(source *Receiver, blocks []Block) (*Round, error) {
	r, tasks, wait := in.tryAdmit(source, blocks)
	for tasks == nil && in.ctx.Err() == nil {
		select {
		case <-wait:
		case <-in.ctx.Done():
		}
		r, tasks, wait = in.tryAdmit(source, blocks)
	}
	for _, t := range tasks {
		select {
		case in.queue <- t:
		case <-in.ctx.Done():
		}
	}
	return r, context.Cause(in.ctx)
}

// tryAdmit makes blocks part of the filling round, or says what to wait for.
func (in *Intake) tryAdmit(source *Receiver, blocks []Block) (r *Round, tasks []task, wait <-chan struct{}) {
	in.mu.Lock()
	defer in.mu.Unlock()
	r = in.filling
	if r.opened != nil {
		return r, nil, r.opened
	}
	r.expired = r.expired || !r.expires.IsZero() && in.config.Now().After(r.expires)
	if in.ctx.Err() != nil || !r.takesInput() {
		return r, nil, r.sealed
	}
	for _, block := range blocks {
		tasks = append(tasks, in.place(r, source, block))
	}
	return r, tasks, nil
}

func (in *Intake) place(r *Round, source *Receiver, block Block) task {
	input := r.input(source.Name)
	order := worker.Order{Origin: source.index, Partition: -1, Seq: r.blocks}
	if block.Range.Partition != "" {
		order.Partition = input.add(block.Range)
	}
	source.Progress.Read(block.Range)
	if len(block.Frame) > 0 {
		block.tag = in.appendWAL(source, block.Frame)
	}
	input.LastFrame = max(input.LastFrame, block.tag)
	in.ballast.note(block.Size)
	r.blocks++
	r.unfinished++
	in.charge(r, source.lastHeld)
	return task{block, r, source, order, source.lastHeld}
}

// charge counts bytes against a round's budget.
func (in *Intake) charge(r *Round, bytes int) {
	r.held += bytes
	r.full = r.full || r.held >= in.config.Budget || r.keys >= in.mostKeys
	if r.full && !in.config.WholeTicks {
		r.signalReady()
	}
}

// work runs blocks on one lane of each round, until the run ends.
func (in *Intake) work(index int) {
	for {
		select {
		case t := <-in.queue:
			in.run(t, t.round.Lanes[index])
			runtime.Gosched() // This lets the source refill the queue, and the collector finish marking.
		case <-in.ctx.Done():
			return
		}
	}
}

func (in *Intake) run(t task, lane *worker.Lane) {
	gate := in.config.Gate
	if gate != nil {
		gate.BeforeBlock(lane)
	}
	lane.Held = worker.Held{Bytes: len(t.Frame)}
	outcome, err := t.decode(lane)
	if lane.Held.Block {
		lane.Held.Bytes += t.Size
	}
	if gate != nil {
		gate.AfterBlock(lane, t.source.Name, t.Range.Partition, t.order.Seq)
	}
	in.finish(t, lane.Held, outcome, err)
}

// finish notes in a task's round what running it has cost, and how that went.
func (in *Intake) finish(t task, held worker.Held, outcome Outcome, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	t.round.keys += held.Keys
	in.charge(t.round, held.Bytes-t.advance)
	t.source.lastHeld = held.Bytes
	if err != nil {
		t.round.fail(t.order.Seq, err)
	}
	if t.Drops && t.Range.Partition != "" {
		input := t.round.input(t.source.Name)
		input.outcomes = append(input.outcomes, blockOutcome{outcome, t.order.Seq, t.Range.Partition})
	}
	t.round.finishOne()
}
