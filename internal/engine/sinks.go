package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/terminal"
	"github.com/weirstream/weir/state"
)

// sinks are a run's outputs.
type sinks struct {
	all     []*Sink
	ledgers []*ledger // of those that are transactional, in order
	config  Config
}

func newSinks(all []*Sink, config Config, storage storage) *sinks {
	s, job := &sinks{all: all, config: config}, config.Topology.Shard().Name(config.Name)
	for _, sink := range all {
		if sink.Ledger != nil {
			s.ledgers = append(s.ledgers, &ledger{sink: sink, storage: storage, key: checkpoint.LedgerKey(job, sink.Name)})
		}
	}
	return s
}

// claim fences every earlier run off from the sinks. It returns the batches that
// some sink has and the manifest has not committed.
func (s *sinks) claim(ctx context.Context, manifest *checkpoint.Manifest) (ahead []checkpoint.Intent, _ error) {
	for _, l := range s.ledgers {
		var own []checkpoint.Intent
		claim := func() (err error) {
			own, err = l.claim(ctx, manifest)
			return err
		}
		err := s.config.Retry(ctx, s.config.Log.With("sink", l.sink.Name), l.sink.String(), "opening the sink", func() error { return worker.Catch(claim) })
		if err == nil {
			ahead, err = checkpoint.LongerHistory(ahead, own)
		}
		if err != nil {
			return nil, l.sink.failed(err)
		}
	}
	return ahead, nil
}

// emit gives each sink its batch, in turn.
func (s *sinks) emit(step *Step) error {
	for _, sink := range s.all {
		step.site = sink.Site
		if err := s.deliver(step, sink); err != nil {
			return step.locateWrite(sink.failed(err))
		}
	}
	return nil
}

func (s *sinks) deliver(step *Step, sink *Sink) error {
	write := sink.Take(step)
	if i := slices.IndexFunc(s.ledgers, func(l *ledger) bool { return l.sink == sink }); i >= 0 {
		return s.ledgers[i].deliver(step, write)
	}
	if write == nil {
		return nil
	}
	return deliverPlain(step, write)
}

// deliverPlain gives a batch to a sink that has no ledger. The swap expects what
// no ledger holds, so a transactional sink that a wrapper has made look plain
// refuses it. Otherwise that sink would write each repeated batch again.
func deliverPlain(step *Step, write Write) error {
	return step.Retry(step.Context, "writing a batch", func() error {
		err := write(step.Context, LedgerSwap{Old: []byte("no ledger")})
		if errors.Is(err, state.ErrConflict) {
			return retry.Permanent(fmt.Errorf("%w: the sink keeps a ledger, but a wrapper hides that from the job; "+
				"pass the sink itself to Stream.Write, or have the wrapper embed stream.TransactionalSink", err))
		}
		return err
	})
}

func (s *sinks) anyIsBehind(ctx context.Context) (bool, error) {
	for _, l := range s.ledgers {
		if behind, err := l.isBehind(ctx); behind || err != nil {
			return behind, err
		}
	}
	return false, nil
}

func (s *Sink) failed(err error) error {
	if errors.Is(err, checkpoint.ErrLedger) {
		err = fmt.Errorf("%w; restore whichever went back, take both back with `weir rewind`, or write on regardless with `weir ledger reset %s`", err, terminal.Quote(s.Name))
	}
	return fmt.Errorf("%v: %w", s.Site, err)
}
