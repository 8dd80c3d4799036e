// Package sinktest checks that a stream.TransactionalSink keeps its contract.
package sinktest

import (
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/stream"
)

// A Subject is one empty destination: a table, a topic or the like.
type Subject struct {
	// Open returns a new sink onto the destination, as a new run would make.
	// Each is used with a single ledger key or, if it is a [stream.SplitSink],
	// with one for each of several shards at once.
	Open func() stream.TransactionalSink[int]
	// Sum returns the sum of the records that the destination has committed.
	Sum func() int
	// Unwritable is a negative record that makes Write fail once it has dealt
	// with the records before it, or zero if there is no such record.
	Unwritable int
}

// Run tests a sink on a new subject for each case. It uses ledger keys of its
// own, so subjects may share the place where ledgers are kept.
func Run(t *testing.T, newSubject func(*testing.T) Subject) {
	for name, test := range map[string]func(*testing.T, destination){
		"there is no ledger at first":         noLedgerAtFirst,
		"swap compares":                       swapCompares,
		"write compares":                      writeCompares,
		"a failed write leaves nothing":       failedWriteLeavesNothing,
		"a cancelled write is all or nothing": cancelledWriteIsAllOrNothing,
		"a repeated write changes nothing":    repeatedWriteChangesNothing,
		"an empty batch moves the ledger":     emptyBatchMovesTheLedger,
		"one of two racing sinks wins":        oneOfTwoRacingSinksWins,
		"a stale sink cannot write":           staleSinkCannotWrite,
		"any ledger comes back":               anyLedgerComesBack,
		"every key has a ledger to itself":    keysAreApart,
		"shards that crash are exact":         shardsAreExact,
	} {
		t.Run(name, func(t *testing.T) { test(t, destination{newSubject(t), t, rand.Text() + "/sink"}) })
	}
}

func noLedgerAtFirst(t *testing.T, d destination) {
	ledger, err := d.Open().Ledger(t.Context(), d.key)
	require.NoError(t, err)
	assert.Nil(t, ledger)
	assert.Zero(t, d.Sum())
}

func swapCompares(t *testing.T, d destination) {
	s := d.start()
	requireConflict(t, s.swap("first", "second"))
	require.NoError(t, s.swap(none, "first"))
	for _, old := range []string{none, "FIRST", "first ", "firs"} {
		requireConflict(t, s.swap(old, "second"))
	}
	s.requireHolds("first", 0)
	require.NoError(t, s.swap("first", "second"))
	require.NoError(t, s.swap("second", "second"))
	d.start().requireHolds("second", 0)
}

func writeCompares(t *testing.T, d destination) {
	s := d.start()
	requireConflict(t, s.write("first", "second", 100))
	s.requireHolds(none, 0)
	require.NoError(t, s.write(none, "first", 1, 2))
	requireConflict(t, s.write(none, "second", 100))
	requireConflict(t, s.write("FIRST", "second", 100))
	s.requireHolds("first", 3)
	require.NoError(t, s.write("first", "second", 4, 4))
	d.start().requireHolds("second", 11)
}

func failedWriteLeavesNothing(t *testing.T, d destination) {
	s := d.start()
	require.NoError(t, s.swap(none, "first"))
	if d.Unwritable != 0 {
		err := s.Write(t.Context(), s.batch("first", "second", 100, d.Unwritable))
		require.Error(t, err)
		require.NotErrorIs(t, err, stream.ErrLedgerConflict)
	}
	s.requireHolds("first", 0)
	require.NoError(t, s.write("first", "second", 1))
	s.requireHolds("second", 1)
}

func cancelledWriteIsAllOrNothing(t *testing.T, d destination) {
	s := d.start()
	require.NoError(t, s.swap(none, "first"))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_ = s.Write(ctx, s.batch("first", "second", 1)) // The write may be committed even so.
	if err := s.write("first", "second", 1); err != nil {
		requireConflict(t, err)
	}
	s.requireHolds("second", 1)
}

func repeatedWriteChangesNothing(t *testing.T, d destination) {
	s := d.start()
	require.NoError(t, s.write(none, "first", 1))
	requireConflict(t, s.write(none, "first", 1))
	require.NoError(t, s.write("first", "second", 2))
	requireConflict(t, s.write("first", "second", 2))

	restarted := d.start()
	requireConflict(t, restarted.write("first", "second", 2))
	restarted.requireHolds("second", 3)
}

func emptyBatchMovesTheLedger(t *testing.T, d destination) {
	require.NoError(t, d.start().write(none, "first"))
	d.start().requireHolds("first", 0)
}

func oneOfTwoRacingSinksWins(t *testing.T, d destination) {
	ledger, sum := none, 0
	for race := range 5 {
		next := func(racer int) string { return strconv.Itoa(race) + "/" + strconv.Itoa(racer) }
		var group sync.WaitGroup
		var errs [2]error
		for racer, s := range []started{d.start(), d.start()} {
			group.Go(func() { errs[racer] = s.write(ledger, next(racer), 1+racer) })
		}
		group.Wait()
		winner := 0
		if errs[0] != nil {
			winner = 1
		}
		require.NoError(t, errs[winner])
		requireConflict(t, errs[1-winner])
		ledger, sum = next(winner), sum+1+winner
		d.start().requireHolds(ledger, sum)
	}
}

func staleSinkCannotWrite(t *testing.T, d destination) {
	stale := d.start()
	require.NoError(t, stale.write(none, "first", 1))
	owner := d.start()
	require.NoError(t, owner.swap("first", "taken over"))

	requireConflict(t, stale.write("first", "second", 100))
	requireConflict(t, stale.swap("first", "second"))
	require.NoError(t, owner.write("taken over", "third", 2))
	owner.requireHolds("third", 3)
}

func anyLedgerComesBack(t *testing.T, d destination) {
	large := make([]byte, 256<<10)
	_, _ = rand.Read(large) // It never fails.
	old := none
	for i, ledger := range []string{"\x00\xff'\"\\\n ", string(large), string(large[1:]), "small"} {
		require.NoError(t, d.start().write(old, ledger, 1))
		d.start().requireHolds(ledger, i+1)
		old = ledger
	}
}

func keysAreApart(t *testing.T, d destination) {
	longest := d.key + strings.Repeat("x", 199-len(d.key))
	keys := []string{d.key + "a", d.key + "A", d.key + "%", d.key + "_", d.key + `'"\;{*}`, longest + "1", longest + "2"}
	for _, d.key = range keys {
		require.NoError(t, d.start().swap(none, d.key))
	}
	for _, d.key = range keys {
		d.start().requireHolds(d.key, 0)
	}
}
