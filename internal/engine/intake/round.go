package intake

import (
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/worker"
)

// A Round is the input of one batch. Its fields belong to the intake's lock
// until it is sealed and its blocks have run.
type Round struct {
	// Lanes are those on which its records were gathered.
	Lanes []*worker.Lane
	// Backlog says that some of the input that came while the job was down was
	// still unread at the seal.
	Backlog bool

	inputs map[string]*input // by source
	ended  []bool            // by source, whether its input had ended at the seal
	blocks int
	// unfinished counts the blocks that have not run, and the seal until it comes.
	unfinished int
	held       int
	keys       int // as in [worker.Held]
	err        error
	failedAt   int // the block that err is from

	full     bool // held or keys has reached its limit
	repeated bool // its input is that of an earlier batch, so it must all fit
	closed   bool // the run has ended
	// Behind a gate, the round takes no input until it is opened, nor once it has expired.
	opened  chan struct{}
	expires time.Time
	expired bool

	// ready has a value once the round cannot go on filling.
	ready    chan struct{}
	sealed   chan struct{}
	finished chan struct{}
}

func newRound(lanes []*worker.Lane) *Round {
	return &Round{
		Lanes: lanes, inputs: map[string]*input{}, unfinished: 1,
		ready: make(chan struct{}, 1), sealed: make(chan struct{}), finished: make(chan struct{}),
	}
}

func (r *Round) takesInput() bool {
	return !r.closed && !r.expired && (r.repeated || r.err == nil && !r.full)
}

func (r *Round) finishOne() {
	r.unfinished--
	if r.unfinished == 0 {
		close(r.finished)
	}
}

func (r *Round) signalReady() {
	select {
	case r.ready <- struct{}{}:
	default:
	}
}

// fail keeps the error of the earliest block, whichever worker met it first.
func (r *Round) fail(block int, err error) {
	if r.err == nil || block < r.failedAt {
		r.err, r.failedAt = err, block
	}
	r.signalReady()
}

func (r *Round) input(source string) *input {
	if r.inputs[source] == nil {
		r.inputs[source] = &input{partitions: map[string]partition{}}
	}
	return r.inputs[source]
}

// Inputs returns what the round has taken from each source.
func (r *Round) Inputs() map[string]checkpoint.Input {
	inputs := make(map[string]checkpoint.Input, len(r.inputs))
	for name, in := range r.inputs {
		inputs[name] = in.Input
	}
	return inputs
}

// An input is what a round has taken from one source.
type input struct {
	checkpoint.Input
	partitions map[string]partition
	outcomes   []blockOutcome
}

type partition struct {
	// rank is the index of the first range with some of the partition's records, so
	// a replay of the ranges orders the partitions as the first run did.
	rank   int
	ranked bool
	// latest is the index of its last range.
	latest int
}

// add notes a range and returns its partition's rank.
func (in *input) add(r checkpoint.Range) int {
	p := in.partitions[r.Partition]
	if p.ranked {
		if latest := &in.Ranges[p.latest]; latest.Until == r.From && !latest.Forget && !r.Forget {
			latest.Until = r.Until
			return p.rank
		}
	} else {
		p.rank, p.ranked = len(in.Ranges), r.From != r.Until
	}
	p.latest = len(in.Ranges)
	in.partitions[r.Partition] = p
	in.Ranges = append(in.Ranges, r)
	return p.rank
}
