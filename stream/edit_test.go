package stream_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/admin"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

func open(t *testing.T, store state.Store) *admin.Job {
	t.Helper()
	c, err := admin.OpenJob(t.Context(), store, "test", quiet)
	require.NoError(t, err)
	return c
}

// edit applies a plan, and returns the name of the savepoint that undoes it.
func edit(t *testing.T, store state.Store, plan func(*admin.Edit) error) string {
	t.Helper()
	e := open(t, store).Edit()
	require.NoError(t, plan(e))
	undo, err := e.Apply(t.Context(), time.Now())
	require.NoError(t, err)
	return undo
}

func rewind(t *testing.T, store state.Store, name string) (how admin.RewindEffects) {
	t.Helper()
	edit(t, store, func(e *admin.Edit) (err error) {
		p, ok := e.Before.Savepoint(name)
		require.True(t, ok, name)
		how, err = e.Rewind(t.Context(), p)
		return err
	})
	return how
}

// requireTidy checks that the store has all that is referred to, and no more.
func requireTidy(t *testing.T, store state.Store) {
	t.Helper()
	segments, err := open(t, store).Segments(t.Context())
	require.NoError(t, err)
	want := []string{"started"}
	for _, s := range segments {
		want = append(want, s.Blobs()...)
	}
	have, err := store.List(t.Context(), "test")
	require.NoError(t, err)
	require.ElementsMatch(t, want, have)
}

func runningTotals(s lines) stream.Stream[count] {
	return words(s).RunningReduceByKey("totals", stream.Sum).StateSnapshots().Sort(stream.ByKey).Stream
}

func TestARewindToAnySavepointEndsWithTheSameTotals(t *testing.T) {
	for seed := range uint64(30) {
		random, store, want := rand.New(rand.NewPCG(seed, 0)), durable(), map[string]int{}
		r := newRig(t, stream.Config{Checkpoint: store, Savepoints: 3, History: 8 * time.Second}, runningTotals)
		for range 60 {
			word := fmt.Sprintf("%01000d", random.IntN(40)) // long enough to bring on snapshots
			want[word]++
			r.in.Add(word)
			switch random.IntN(10) {
			case 0:
				require.NoError(t, r.CrashBeforeCommit())
			case 1:
				require.NoError(t, r.Stop())
				requireTidy(t, store)
				points := open(t, store).Manifest().Savepoints
				rewind(t, store, points[random.IntN(len(points))].Name)
				requireTidy(t, store)
				r.Skip(time.Second)
			default:
				require.NoError(t, r.Tick())
			}
		}
		r.tick()
		got := map[string]int{}
		for _, total := range r.tick() {
			got[total.Key] = total.Value
		}
		require.Equal(t, want, got, "seed %d", seed)
		require.IsIncreasing(t, ids(r.out.Batches()), "seed %d", seed)
	}
}

func ids[T any](batches []stream.Batch[T]) (ids []int64) {
	for _, b := range batches {
		ids = append(ids, b.ID)
	}
	return ids
}

func TestSavepointsCoverTheHistoryThroughACrashLoop(t *testing.T) {
	store := durable()
	r := newRig(t, stream.Config{Checkpoint: store, Interval: time.Minute}, runningTotals)
	ages := func() (minutes []int) {
		for _, p := range open(t, store).Manifest().Savepoints {
			minutes = append(minutes, int(r.Now().Sub(time.Unix(0, p.Taken)).Minutes()))
		}
		return minutes
	}
	for range 200 {
		r.tick("a")
	}
	assert.Equal(t, []int{64, 49, 34, 19, 4}, ages())
	for range 10 {
		r.Crash()
		r.tick("a")
	}
	assert.Equal(t, []int{74, 59, 44, 10, 1}, ages(), "the start of the trouble is among them")
}

func TestAJobThatIsToKeepNoSavepointsFreesThem(t *testing.T) {
	store := durable()
	before := newRig(t, stream.Config{Checkpoint: store}, runningTotals)
	before.tick()
	before.Crash()
	require.Len(t, open(t, store).Manifest().Savepoints, 1)
	after := newRig(t, stream.Config{Checkpoint: store, Savepoints: -1}, runningTotals)
	after.Skip(time.Second)
	after.tick()
	assert.Empty(t, open(t, store).Manifest().Savepoints)
	requireTidy(t, store)
}

func TestARewindWritesOutputAgainExactlyOnce(t *testing.T) {
	p := newPayer(t)
	p.pay(t, 2)
	_, err := open(t, p.store).CreateSavepoint(t.Context(), "good", time.Now())
	require.NoError(t, err)
	p.pay(t, 3)
	assert.True(t, rewind(t, p.store, "good").Repeats)
	p.account.sum = 2
	p.in.Add(1)
	require.NoError(t, p.CrashBeforeCommit())
	p.pay(t, 1)
	assert.Equal(t, 7, p.account.sum)
}

func TestUndoingAnEditThatNoRunSawRepeatsNothing(t *testing.T) {
	p := newPayer(t)
	p.in.Add(1)
	require.NoError(t, p.CrashBeforeCommit())
	undo := edit(t, p.store, (*admin.Edit).DropIntent)
	assert.False(t, rewind(t, p.store, undo).Repeats)
	p.pay(t, 1)
	assert.Equal(t, 2, p.account.sum)
}

func TestAnUnfinishedBatchIsReadAgainOrPassedOver(t *testing.T) {
	for want, giveUp := range map[int]func(*admin.Edit) error{111: (*admin.Edit).DropIntent, 101: (*admin.Edit).SkipIntent} {
		store := durable()
		r := newRig(t, stream.Config{Checkpoint: store}, runningTotals)
		r.tick("a")
		r.in.Add(strings.Repeat("a ", 10))
		require.NoError(t, r.CrashBeforeCommit())
		require.ErrorIs(t, open(t, store).Edit().Drop("in"), admin.ErrPending)
		edit(t, store, giveUp)
		assert.Equal(t, []count{{"a", want}}, r.tick(strings.Repeat("a ", 100)))
		assert.Equal(t, []int64{1, 2, 3}, ids(r.out.Batches()))
	}
}

func TestALedgerResetIsTheWayPastADisagreement(t *testing.T) {
	for _, ledger := range [][]byte{nil, []byte("damaged")} {
		p := newPayer(t)
		p.pay(t, 2)
		p.account.ledgers["test/out"] = ledger
		require.ErrorContains(t, p.Tick(), "weir ledger reset")
		edit(t, p.store, func(e *admin.Edit) error { return e.ResetLedger("out") })
		p.pay(t, 1)
		assert.Equal(t, 3, p.account.sum)
		p.account.ledgers["test/out"] = ledger
		require.ErrorIs(t, p.Tick(), stream.ErrLedger, "a reset holds only once")
	}
}

func TestASinkThatIsAheadCannotOverrideAnEdit(t *testing.T) {
	p := newPayer(t)
	p.pay(t, 1)
	lose := p.backUp(t)
	p.pay(t, 1)
	lose()
	edit(t, p.store, func(e *admin.Edit) error { return e.Move("in", map[string]checkpoint.Position{"records": {}}) })
	require.ErrorIs(t, p.Tick(), stream.ErrLedger)
}

func TestAClockResetKeepsWindowsTimersAndTTLs(t *testing.T) {
	run := func(jump time.Duration) (records [][]string, times []int) {
		store := durable()
		before := newRig(t, stream.Config{Checkpoint: store}, clockBound)
		before.Skip(jump)
		for _, line := range []string{"a b", "b c", "c d"} {
			before.tick(line)
		}
		before.Crash()
		if jump > 0 {
			edit(t, store, func(e *admin.Edit) error { return e.ResetClock(time.Unix(3, 0)) })
		}
		after := newRig(t, stream.Config{Checkpoint: store}, clockBound)
		after.in.Add("", "", "")
		after.Skip(3 * time.Second)
		for range 7 {
			after.tick("d")
		}
		return after.out.Records(), after.times()
	}
	want, wantTimes := run(0)
	got, gotTimes := run(1000 * time.Hour)
	assert.Equal(t, want, got)
	assert.Equal(t, wantTimes, gotTimes)
	assert.Subset(t, slices.Concat(got...), []string{"timer a", "expired b", "(c,2)", "b c"})
}

func clockBound(s lines) lines {
	mapped := words(s).MapWithState("timers", func(word string, _ int, state *stream.State[int]) string {
		state.Set(1)
		state.SetTimer(state.Time().Add(4 * time.Second))
		return word
	}).OnTimer(func(word string, _ *stream.State[int]) string { return "timer " + word }).WithTTL(5 * time.Second)
	return mapped.Union(
		mapped.Expired().Keys().Map(func(word string) string { return "expired " + word }),
		show(words(s).ReduceByKeyAndWindow("counts", stream.Sum, seconds(4, 1)).Stream),
		s.Window("records", seconds(3, 1)),
	).Sort(strings.Compare)
}

func TestARunningJobRefusesEditsButTakesSavepoints(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := durable()
		r := newRig(t, stream.Config{Checkpoint: store, Lease: 2 * time.Second}, runningTotals)
		r.tick("a")
		_, err := open(t, store).Edit().Apply(t.Context(), time.Now())
		require.ErrorIs(t, err, admin.ErrRunning)
		p, err := open(t, store).CreateSavepoint(t.Context(), "asked-for", time.Now())
		require.NoError(t, err)
		assert.EqualValues(t, 1, p.Batch)
		assert.Equal(t, []count{{"a", 2}}, r.tick("a"))
		require.NoError(t, r.Stop())
		requireTidy(t, store)
	})
}

func TestSkippingABatchPassesOverItsWindow(t *testing.T) {
	store := durable()
	r := newRig(t, stream.Config{Checkpoint: store}, func(s stream.Stream[int]) stream.Stream[int] {
		return s.ReduceByWindow("w", stream.Sum, seconds(2, 2)).Map(invert)
	})
	r.tick(0)
	require.ErrorContains(t, r.Tick(), "weir intent skip")
	edit(t, store, (*admin.Edit).SkipIntent)
	r.tick(1)
	assert.Equal(t, []int{invert(1)}, r.tick())
}

func TestUndoingAnEditAfterAFailedStartRepeatsNothing(t *testing.T) {
	p := newPayer(t)
	p.in.Add(1)
	require.NoError(t, p.CrashBeforeCommit())
	undo := edit(t, p.store, func(e *admin.Edit) error {
		return e.Skip("in", checkpoint.Skip{Partition: "records", From: 9, Until: 10})
	})
	c, err := checkpoint.Open(t.Context(), p.store, "test", quiet)
	require.NoError(t, err)
	require.NoError(t, c.Acquire(t.Context(), t.Context(), checkpoint.Claims{Drop: []string{"in", "out"}}, 0))
	assert.False(t, rewind(t, p.store, undo).Repeats)
	p.pay(t, 1)
	assert.Equal(t, 2, p.account.sum)
}

func TestARewindLeavesLaterSavepointsOutOfThePast(t *testing.T) {
	p := newPayer(t)
	for _, name := range []string{"good", "bad"} {
		p.pay(t, 1)
		_, err := open(t, p.store).CreateSavepoint(t.Context(), name, time.Now())
		require.NoError(t, err)
	}
	latest := func() string {
		m := open(t, p.store).Manifest()
		return admin.Past(&m)[len(admin.Past(&m))-1].Name
	}
	rewind(t, p.store, "good")
	assert.Equal(t, "good", latest())
	rewind(t, p.store, "bad")
	assert.Equal(t, "bad", latest())
}

func TestACopyCanReplaceADamagedCheckpoint(t *testing.T) {
	store, backup := durable(), durable()
	r := newRig(t, stream.Config{Checkpoint: store}, runningTotals)
	r.tick("a")
	r.Crash()
	require.NoError(t, open(t, store).Copy(t.Context(), backup, false, func(int) {}))
	head, err := store.Head(t.Context(), "test")
	require.NoError(t, err)
	require.NoError(t, store.Swap(t.Context(), "test", state.Swap{Old: head, New: []byte("damaged")}))
	require.ErrorContains(t, r.Tick(), "weir copy --replace")
	require.ErrorContains(t, open(t, backup).Copy(t.Context(), store, false, func(int) {}), "--replace")
	require.NoError(t, open(t, backup).Copy(t.Context(), store, true, func(int) {}))
	assert.Equal(t, []count{{"a", 2}}, r.tick("a"))
}
