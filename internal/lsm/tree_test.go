package lsm_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/sst"
)

var errOutage = errors.New("the store is down")

func TestKeysThatShareAHashAreFoundAcrossBlocksAndFiles(t *testing.T) {
	r := newRig(t, setup{fileBytes: 16 << 10})
	var rows []row
	for i := range 300 {
		rows = append(rows, row{key: keyWithHash(fmt.Sprint(i), 7), value: padded("v", 100)})
	}
	r.add(rows...)
	requireRows(t, byKey(rows), r.find(keysOf(rows)...), "a lookup")
}

func TestOneKeysRowsAreFoundAcrossBlocksAndFiles(t *testing.T) {
	r := newRig(t, setup{fileBytes: 16 << 10})
	var rows []row
	for i := range 1000 {
		rows = append(rows, row{key: "key", sub: fmt.Sprintf("%04d", i), value: padded("v", 50), wake: int64(1 + i)})
	}
	r.add(slices.Concat(rows, numbered(0, 100, row{value: "other"}))...)
	view := r.tree.View()
	defer view.Release()
	for _, at := range []int64{1, 500, 1000} {
		got, err := waking(r.ctx, view, &lsm.Lookup{HasSubs: true}, sst.Period{After: at - 1, Until: at}, lsm.AllHashes)
		require.NoError(t, err)
		requireRows(t, rows, got, "waking")
	}
}

func TestWakesAreFoundAcrossTheirBlocks(t *testing.T) {
	r := newRig(t, setup{})
	rows := numbered(0, 1500, row{value: "v"})
	for i := range rows {
		rows[i].wake = int64(1 + i/100)
	}
	r.add(rows...)
	view := r.tree.View()
	defer view.Release()
	for after := range int64(16) {
		got, err := waking(r.ctx, view, new(lsm.Lookup), sst.Period{After: after, Until: after + 1}, lsm.AllHashes)
		require.NoError(t, err)
		requireRows(t, byKey(where(rows, func(r row) bool { return r.wake == after+1 })), got, "waking")
	}
}

func TestALookupThatExpectsNoSubKeysSurvivesThem(t *testing.T) {
	r := newRig(t, setup{})
	first, second := keyWithHash("first", 1), keyWithHash("second", 2)
	r.add(row{key: second, value: "v"})
	r.add(row{key: first, sub: "a", value: "v"}, row{key: first, sub: "b", value: "v"})
	assert.Contains(t, r.find(first, second), row{key: second, value: "v"})
}

func TestAFailedWakingLeavesNoKeysInTheLookup(t *testing.T) {
	r := newRig(t, setup{})
	r.add(numbered(0, 10, row{value: "v", wake: 1})...)
	r.commit()
	r.add(numbered(10, 10, row{value: "v", wake: 1})...)
	r.restart()
	r.spy.gets.intercept(failAfter(1))
	view, lookup := r.tree.View(), new(lsm.Lookup)
	defer view.Release()
	_, err := waking(r.ctx, view, lookup, sst.Period{Until: 1}, lsm.AllHashes)
	require.ErrorIs(t, err, errOutage)
	assert.Zero(t, lookup.Keys.Len())
}

// failAfter lets some transfers succeed, and then fails the rest.
func failAfter(successes int) hook {
	var mu sync.Mutex
	return func(context.Context) error {
		mu.Lock()
		defer mu.Unlock()
		if successes--; successes < 0 {
			return errOutage
		}
		return nil
	}
}

func TestExpiringATagKeepsRowsThatHaveNone(t *testing.T) {
	r := newRig(t, setup{})
	r.add(row{key: "a", value: "stays"}, row{tag: 5, key: "a", value: "goes"})
	r.tree.Expire(5)
	assert.Equal(t, []row{{key: "a", value: "stays"}}, r.scan())
}

func TestAnExpiredRowGoesOnHidingAnOlderOne(t *testing.T) {
	r := newRig(t, setup{})
	r.add(numbered(0, 1000, row{value: padded("old", 100)})...)
	r.add(row{key: "7", value: "new", touched: 5})
	r.tree.Expire(5)
	for i := range 20 {
		require.Empty(t, r.find("7"))
		r.add(row{key: "other", value: fmt.Sprint(i)})
	}
	require.Less(t, r.tree.Layers(), 10, "the newer layers should have been merged")
}

func TestContentsExpireAsATreeDoes(t *testing.T) {
	r := newRig(t, setup{})
	for tag := range int64(4) {
		r.add(row{tag: tag + 1, value: "v"})
	}
	contents := r.commit()
	contents.Expire(2)
	contents.Expire(1)
	r.tree.Expire(2)
	assert.Len(t, contents.Layers, 2)
	assert.Equal(t, r.tree.Contents(), contents)
	assert.Equal(t, r.tree.Size().Bytes, contents.Bytes())
}

// largeRows returns enough rows for three goroutines to write, each with a hash from a function.
func largeRows(value string, hash func(i int) uint32) (rows []row) {
	value = padded(value, 32<<10)
	for i := range 400 {
		rows = append(rows, row{key: keyWithHash(fmt.Sprint(i), hash(i)), value: value})
	}
	return rows
}

func spread(i int) uint32 { return uint32(i) * 10_000_000 }

func TestALargeLayerIsWrittenInParallel(t *testing.T) {
	for kind, hash := range map[string]func(int) uint32{
		blobs:   spread,
		ranges:  func(i int) uint32 { return sharedHashes[i%len(sharedHashes)] },
		folder:  func(int) uint32 { return math.MaxUint32 },
		noStore: func(int) uint32 { return 0 },
	} {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t, setup{kind: kind, fileBytes: 3 << 20})
			older, newer := largeRows("older", hash), largeRows("newer", hash)[:50]
			require.NoError(t, r.tree.Add(r.ctx, bufferOf(older...), bufferOf(newer...)))
			if kind != noStore {
				r.restart()
			}
			want := byKey(slices.Concat(newer, older[50:]))
			requireRows(t, want, r.scan(), "a scan")
			requireRows(t, want, r.find(keysOf(older)...), "a lookup")
		})
	}
}

func TestAFailedAddLeavesTheTreeAsItWas(t *testing.T) {
	for _, successes := range []int{0, 1, 5} {
		r := newRig(t, setup{kind: ranges})
		r.add(row{key: "a", value: "v"})
		r.spy.puts.intercept(failAfter(successes))
		require.ErrorIs(t, r.tree.Add(r.ctx, bufferOf(largeRows("v", spread)...)), errOutage)
		assert.Len(t, r.scan(), 1)
	}
}

func TestAFailedFlushCanBeRepeated(t *testing.T) {
	r := newRig(t, setup{})
	r.add(row{key: "a", value: "v"})
	r.spy.puts.intercept(failAfter(0))
	require.ErrorIs(t, lsm.Flush(r.ctx, r.tree), errOutage)
	r.spy.puts.restore()
	r.restart()
	assert.Len(t, r.scan(), 1)
}

// beginMerge adds eight layers of 50 rows, which start a merge in the background.
func (r *rig) beginMerge(like func(layer int) row) {
	for layer := range 8 {
		first := like(layer)
		first.value = padded("v", 1000)
		r.add(numbered(50*layer, 50, first)...)
	}
}

func lasting(int) row { return row{} }

func TestRowsMayExpireAndChangeDuringAMerge(t *testing.T) {
	for horizon, left := range map[int64]int{0: 399, 3: 249, 8: 0} {
		r := newRig(t, setup{fileBytes: 32 << 10})
		waiting, resume := r.spy.puts.holdBackground()
		r.beginMerge(func(layer int) row { return row{touched: int64(layer + 1)} })
		<-waiting
		r.add(row{key: "399"})
		r.tree.Expire(horizon)
		before := r.scan()
		resume()
		r.settle()
		assert.Len(t, before, left)
		requireRows(t, before, r.scan(), "a scan after the merge")
		assert.Equal(t, blobsOf(r.commit()), r.stored())
	}
}

func TestRowsThatContinueALayerDuringItsMergeAreKept(t *testing.T) {
	r := newRig(t, setup{fileBytes: 32 << 10})
	waiting, resume := r.spy.puts.holdBackground()
	r.beginMerge(lasting)
	<-waiting
	r.add(numbered(0, 50, row{tag: 1, value: padded("v", 1000)})...)
	resume()
	r.settle()
	assert.Equal(t, 450, len(r.scan()))
}

func TestAFailedMergeIsReportedAndLosesNothing(t *testing.T) {
	r := newRig(t, setup{fileBytes: 32 << 10})
	fail, failing := failAfter(2), make(chan struct{})
	r.spy.puts.intercept(func(ctx context.Context) error {
		if ctx.Value(foreground{}) != nil {
			return nil
		}
		<-failing
		return fail(ctx)
	})
	r.beginMerge(lasting)
	close(failing)
	require.ErrorIs(t, r.tree.Settle(r.ctx), errOutage)
	assert.Len(t, r.scan(), 400)
}

func TestCloseGivesUpAMergeThatIsStuck(t *testing.T) {
	r := newRig(t, setup{fileBytes: 32 << 10})
	waiting, _ := r.spy.puts.holdBackground()
	r.beginMerge(lasting)
	<-waiting
	r.restart()
	assert.Len(t, r.scan(), 400)
}

func TestWritersWaitForMergesThatAreFarBehind(t *testing.T) {
	r := newRig(t, setup{fileBytes: 32 << 10})
	_, resume := r.spy.puts.holdBackground()
	rows := numbered(0, 50, row{value: padded("v", 1000)})
	for range lsm.MostLayers {
		r.add(rows...)
	}
	ctx, cancel := context.WithCancel(r.ctx)
	require.Equal(t, lsm.MostLayers, r.tree.Layers())
	cancel() // A writer that waits sees this, and one that does not never looks.
	require.ErrorIs(t, r.tree.Add(ctx, bufferOf(rows[0])), context.Canceled)
	resume()
	require.NoError(t, r.tree.Tidy(r.ctx))
	assert.LessOrEqual(t, r.tree.Layers(), lsm.MostLayers)
}

// A job that is told to stop during an outage closes its trees only after its batch has returned.
func TestAReaderCanBeCancelledWhileTheBackgroundWaitsForTheStore(t *testing.T) {
	for name, start := range map[string]func(*rig){
		"warming": func(r *rig) { r.tree.Warm() },
		"merging": func(r *rig) { r.add(numbered(0, 50, row{value: padded("v", 1000)})...) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{})
			for range 7 {
				r.add(numbered(0, 50, row{value: padded("v", 1000)})...)
			}
			r.restart()
			waiting, _ := r.spy.gets.holdBackground()
			start(r)
			<-waiting
			ctx, cancel := context.WithCancel(r.ctx)
			cancel()
			view := r.tree.View()
			defer view.Release()
			_, err := scan(ctx, view, sst.Everything)
			assert.ErrorIs(t, err, context.Canceled)
		})
	}
}

// Each writer rewrites all of its keys in each layer, so a view has one value for all of them.
func TestWritersAndReadersShareATree(t *testing.T) {
	r := newRig(t, setup{fileBytes: 64 << 10, budget: 2 << 10})
	var group sync.WaitGroup
	for writer := range 3 {
		group.Go(func() {
			for round := range 30 {
				rows := numbered(100*writer, 100, row{value: padded(fmt.Sprint(round), 500)})
				assert.NoError(t, r.tree.Add(r.ctx, bufferOf(rows...)))
				view := r.tree.View()
				got, err := find(r.ctx, view, new(lsm.Lookup), 0, keysOf(rows))
				view.Release()
				assert.NoError(t, err)
				assert.True(t, slices.Equal(byKey(rows), got), "writer %d lost its rows of round %d", writer, round)
			}
		})
	}
	group.Wait()
	assert.Len(t, r.scan(), 300)
}

func TestABuilderHoldsFewRowsAndKeepsTheLast(t *testing.T) {
	r := newRig(t, setup{fileBytes: 4 << 10})
	b := r.tree.NewBuilder()
	for i := range 5000 {
		require.NoError(t, b.Add(r.ctx, row{key: fmt.Sprint(i % 1000), value: fmt.Sprint(i / 1000)}.plain()))
		require.Less(t, b.Buffer.Bytes(), 8<<10)
	}
	require.NoError(t, b.Flush(r.ctx))
	requireRows(t, byKey(numbered(0, 1000, row{value: "4"})), r.scan(), "a scan")
}

func TestAScanStopsAtItsVisitorsError(t *testing.T) {
	r := newRig(t, setup{})
	r.add(numbered(0, 3, row{value: "v"})...)
	view, visits := r.tree.View(), 0
	defer view.Release()
	assert.ErrorIs(t, view.Scan(r.ctx, sst.Everything, func(*sst.Row) error { visits++; return errOutage }), errOutage)
	assert.Equal(t, 1, visits)
}
