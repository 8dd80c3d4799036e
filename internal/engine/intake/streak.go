package intake

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
)

// A source may drop a bad record here and there. Many in a row are more likely the
// fault of its decoder, and committing their positions would throw good input away.

// ErrUndecodable is returned by a run whose source failed on too many records in a row.
var ErrUndecodable = errors.New("the decoder is probably wrong for this input")

const (
	// streakLimit is how many bad records in a row, in one partition, stop the job.
	streakLimit = 100
	// newJobLimit is how many stop a new job whose source has not had a good one yet.
	newJobLimit = 10
)

// A streak is a partition's bad records with no good one between them.
type streak struct {
	count       int
	from, until int64
	cause       error // of the first
}

func (s streak) then(next streak) streak {
	if s.count == 0 {
		return next
	}
	s.count, s.until = s.count+next.count, max(s.until, next.until)
	return s
}

func longer(a, b streak) streak {
	if b.count > a.count {
		return b
	}
	return a
}

// An Outcome is how the decoding of consecutive records went.
type Outcome struct {
	hasGood                    bool
	leading, longest, trailing streak
}

// Good notes that records were decoded.
func (o *Outcome) Good() { o.hasGood, o.trailing = true, streak{} }

// Bad notes that the record at an offset was dropped.
func (o *Outcome) Bad(offset int64, cause error) {
	one := streak{1, offset, offset + 1, cause}
	o.append(Outcome{leading: one, longest: one, trailing: one})
}

func (o *Outcome) append(next Outcome) {
	joined := o.trailing.then(next.leading)
	o.longest, o.trailing = longer(longer(o.longest, joined), next.longest), joined
	if !o.hasGood {
		o.leading = joined
	}
	if next.hasGood {
		o.hasGood, o.trailing = true, next.trailing
	}
}

// A blockOutcome places an outcome among those of a round.
type blockOutcome struct {
	Outcome
	seq       int
	partition string
}

// streaks follows one source's outcomes from round to round.
type streaks struct {
	partitions map[string]Outcome
	// proven says that the source has decoded a record in this run.
	proven bool
}

// screen stops the run before a round commits what a wrong decoder has dropped.
// The input of a batch that is being repeated is fixed, so none of that is withheld.
func (in *Intake) screen(round *Round) error {
	for _, source := range in.Receivers {
		input, s := round.inputs[source.Name], &source.streaks
		if input != nil {
			s.take(input.outcomes)
		}
		if err := s.check(source, in.unprovenLimit(round, source)); err != nil {
			return source.failed(err)
		}
		if input != nil && !round.repeated {
			s.withhold(input)
		}
	}
	return nil
}

// unprovenLimit returns how many bad records stop a source that has had no good one. A
// job that resumes may just have stopped before a few, and a shard sees only its share.
func (in *Intake) unprovenLimit(round *Round, source *Receiver) int {
	switch {
	case in.resumed || round.repeated:
		return streakLimit
	case round.ended[source.index] && source.Shard.Alone():
		return 1
	}
	return newJobLimit
}

func (s *streaks) take(outcomes []blockOutcome) {
	slices.SortFunc(outcomes, func(a, b blockOutcome) int { return cmp.Compare(a.seq, b.seq) })
	for _, block := range outcomes {
		sum := s.partitions[block.partition]
		sum.append(block.Outcome)
		s.partitions[block.partition], s.proven = sum, s.proven || block.hasGood
	}
}

// unproven returns how many records were bad, if none has been good.
func (s *streaks) unproven() (bad int) {
	if s.proven {
		return 0
	}
	for _, outcome := range s.partitions {
		bad += outcome.longest.count
	}
	return bad
}

func (s *streaks) check(source *Receiver, unprovenLimit int) error {
	var worst streak
	var where string
	for partition, outcome := range s.partitions {
		if n := outcome.longest.count; n > worst.count || n == worst.count && partition < where {
			worst, where = outcome.longest, partition
		}
	}
	var finding string
	switch bad := s.unproven(); {
	case worst.count >= streakLimit:
		finding = fmt.Sprintf("%d records in a row are bad", worst.count)
	case bad >= unprovenLimit:
		finding = fmt.Sprintf("no record of this run is good, and %d are bad", bad)
	default:
		return nil
	}
	wayOut := "correct the decoder, or keep bad records as dead letters with Job.TryRead"
	if source.Durable {
		wayOut += ", or pass over them with " + skipCommand(source, checkpoint.Skip{Partition: where, From: worst.from, Until: worst.until})
	}
	return fmt.Errorf("%w: %s, as in %w; %s", ErrUndecodable, finding, worst.cause, wayOut)
}

// withhold keeps a partition's position where it is while only bad records come. The
// next good one moves it past them.
func (s *streaks) withhold(in *input) {
	hasGood := map[string]bool{}
	for _, block := range in.outcomes {
		hasGood[block.partition] = hasGood[block.partition] || block.hasGood
	}
	in.Ranges = slices.DeleteFunc(in.Ranges, func(r checkpoint.Range) bool {
		return !r.Forget && !hasGood[r.Partition] && s.partitions[r.Partition].trailing.count > 0
	})
}

// HasUnproven reports whether some source has had only bad records, which the end of
// its input may yet make a reason to fail.
func (in *Intake) HasUnproven() bool {
	return slices.ContainsFunc(in.Receivers, func(source *Receiver) bool { return source.streaks.unproven() > 0 })
}
