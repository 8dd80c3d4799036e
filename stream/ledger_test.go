package stream_test

import (
	"bytes"
	"context"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

// An account is a transactional sink that adds numbers up.
type account struct {
	ledgers map[string][]byte
	sum     int
}

func newAccount() *account { return &account{ledgers: map[string][]byte{}} }

func (a *account) Ledger(_ context.Context, key string) ([]byte, error) { return a.ledgers[key], nil }

func (a *account) SwapLedger(ctx context.Context, swap stream.LedgerSwap) error {
	return a.Write(ctx, stream.Batch[int]{Ledger: swap})
}

func (a *account) Write(_ context.Context, batch stream.Batch[int]) error {
	if !bytes.Equal(a.ledgers[batch.Ledger.Key], batch.Ledger.Old) {
		return stream.ErrLedgerConflict
	}
	a.ledgers[batch.Ledger.Key] = batch.Ledger.New
	a.sum, _ = addUp(batch.Records, a.sum, true)
	return nil
}

// A payer is a job that pays 1 into an account in each batch.
type payer struct {
	*streamtest.Harness
	in      *streamtest.Input[int]
	store   *struct{ state.Store }
	account *account
	sink    string
	drop    []string
}

func newPayer(t *testing.T) *payer {
	p := &payer{store: &struct{ state.Store }{state.Fake()}, account: newAccount(), sink: "out"}
	p.Harness = streamtest.New(stream.Config{Checkpoint: p.store})
	p.in = p.Input[int]()
	p.Deploy(func(job *stream.Job) {
		job.Drop(p.drop...)
		job.Read("in", p.in).Write(p.sink, p.account)
	})
	t.Cleanup(p.Crash)
	return p
}

func (p *payer) pay(t *testing.T, batches int) {
	for range batches {
		p.in.Add(1)
		require.NoError(t, p.Tick())
	}
	p.Crash()
}

// backUp returns a function that puts the checkpoint back as it is now.
func (p *payer) backUp(t *testing.T) (restore func()) {
	head, err := p.store.Head(t.Context(), "test")
	require.NoError(t, err)
	return func() {
		p.store.Store = state.Fake()
		require.NoError(t, p.store.Swap(t.Context(), "test", state.Swap{New: head}))
	}
}

func TestACheckpointThatLostCommitsRollsForwardFromTheLedger(t *testing.T) {
	p := newPayer(t)
	p.pay(t, 2)
	restore := p.backUp(t)
	p.pay(t, 9)
	restore()
	p.pay(t, 1)
	assert.Equal(t, 12, p.account.sum)
}

func TestAStoreAndASinkThatGoBackTogetherGoOnTogether(t *testing.T) {
	p := newPayer(t)
	p.in.Add(1)
	require.NoError(t, p.Tick())
	restore, saved := p.backUp(t), account{maps.Clone(p.account.ledgers), p.account.sum}
	p.in.Add(1)
	require.NoError(t, p.Tick())

	restore()
	*p.account = saved
	require.ErrorIs(t, p.Tick(), stream.ErrRolledBack)
	p.pay(t, 1)
	assert.Equal(t, 3, p.account.sum)
}

func TestARunningJobWritesLostCommitsAgain(t *testing.T) {
	p := newPayer(t)
	require.NoError(t, p.Tick())
	restore := p.backUp(t)
	p.in.Add(1)
	require.NoError(t, p.Tick())
	restore()
	p.pay(t, 1)
	assert.Equal(t, 2, p.account.sum)
}

func TestADisagreementStopsTheJob(t *testing.T) {
	const key = "test/out"
	for want, harm := range map[string]func(*payer){
		"the sink has no ledger":    func(p *payer) { clear(p.account.ledgers) },
		"from another checkpoint":   func(p *payer) { p.store.Store = state.Fake() },
		"ledger fails its checksum": func(p *payer) { p.account.ledgers[key][9] ^= 1 },
		"the sink has gone back to 2": func(p *payer) {
			old := p.account.ledgers[key]
			p.pay(t, 1)
			p.account.ledgers[key] = old
		},
		"cannot reach from the checkpoint's batch 2": func(p *payer) {
			defer p.backUp(t)()
			p.pay(t, 20)
		},
	} {
		p := newPayer(t)
		p.pay(t, 2)
		harm(p)
		before := p.account.sum
		p.in.Add(100)
		err := p.Tick()
		require.ErrorIs(t, err, stream.ErrLedger)
		require.ErrorContains(t, err, want)
		assert.Equal(t, before, p.account.sum)

		p.sink, p.drop = "renamed", []string{"out"}
		p.pay(t, 1)
		assert.Greater(t, p.account.sum, before+100)
	}
}

func TestRenamingASinkCannotRepeatAnUnfinishedBatch(t *testing.T) {
	p := newPayer(t)
	p.in.Add(1)
	require.NoError(t, p.CrashBeforeCommit())
	p.sink = "renamed"
	require.ErrorIs(t, p.Tick(), stream.ErrIncompatible)
	p.sink = "out"
	p.pay(t, 1)
	p.sink = "renamed"
	p.pay(t, 1)
	assert.Equal(t, 3, p.account.sum)
}

func TestATransactionalSinkWithNoCheckpoint(t *testing.T) {
	a := newAccount()
	run := func(store state.Store) error {
		job := stream.NewJob("j", stream.Config{Checkpoint: store})
		job.Read("in", emitting(1)).Write("out", a)
		return job.Run(t.Context())
	}
	require.ErrorContains(t, run(nil), "needs a Config.Checkpoint")
	for _, store := range []state.Store{state.Memory(), state.Memory(), durable()} {
		require.NoError(t, run(store))
	}
	require.ErrorIs(t, run(state.Memory()), stream.ErrLedger, "it must not spoil the ledger of a job that has one")
	assert.Equal(t, 3, a.sum)
}
