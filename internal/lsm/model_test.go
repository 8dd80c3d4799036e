package lsm_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/sst"
)

var histories = flag.Int("histories", 12, "how many random histories of a tree to follow")

// A model is what a tree should hold. It maps a row's tag, key and sub-key to the latest such row.
type model struct {
	rows    map[row]row
	horizon int64
}

// live returns the live rows in order.
func (m model) live() []row {
	rows := slices.DeleteFunc(slices.Collect(maps.Values(m.rows)), func(r row) bool { return !r.isLive(m.horizon) })
	slices.SortFunc(rows, func(a, b row) int { return strings.Compare(a.sub, b.sub) })
	return byKey(rows)
}

func where(rows []row, keep func(row) bool) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !keep(r) })
}

// A snapshot is a view, and the live rows that it should have.
type snapshot struct {
	*lsm.View
	live []row
}

// A history does random things to a tree and to a model.
type history struct {
	*rig
	*rand.Rand
	model
	keys       []string
	valueBytes int
	// These say what the rows are like.
	tagged, untagged, hasSubs bool

	written int
	wakes   map[string][]int64 // all that each key has ever had
	buffers [3]sst.Buffer
	lookup  lsm.Lookup
	held    []snapshot
}

func TestATreeAgreesWithAMap(t *testing.T) {
	for seed := range uint64(*histories) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			h := newHistory(t, seed)
			for range 70 {
				h.step()
			}
			h.tree.Close()
			h.releaseViews()
		})
	}
}

func newHistory(t *testing.T, seed uint64) *history {
	h := &history{Rand: rand.New(rand.NewPCG(seed, 0)), model: model{rows: map[row]row{}}, wakes: map[string][]int64{}}
	s := setup{kind: []string{blobs, ranges, folder, noStore}[seed%4], budget: oneOf(h, 0, 1<<10, 1<<30), smallBytes: oneOf(h, 0, 2<<10)}
	s.fileBytes, h.valueBytes = oneOf(h, 2<<10, 16<<10), 20
	if seed%3 == 0 { // These layers are large enough to be merged in the background.
		s.fileBytes, h.valueBytes = oneOf(h, 64<<10, 2<<20), 3000
	}
	h.tagged, h.hasSubs = h.IntN(2) == 0, h.IntN(2) == 0
	h.untagged = !h.tagged || h.IntN(3) > 0
	h.rig, h.keys = newRig(t, s), awkwardKeys(oneOf(h, 10, 200))
	return h
}

func oneOf[T any](h *history, choices ...T) T { return choices[h.IntN(len(choices))] }

var sharedHashes = []uint32{0, 1, 1 << 31, math.MaxUint32 - 1, math.MaxUint32}

// awkwardKeys returns some ordinary keys, an empty one, long ones, and many that share hashes.
func awkwardKeys(ordinary int) []string {
	keys := append(keysOf(numbered(0, ordinary, row{})), "", padded("a", 127), padded("b", 128), padded("c", 5000))
	for _, hash := range sharedHashes {
		for i := range 8 {
			keys = append(keys, keyWithHash(fmt.Sprint(i), hash))
		}
	}
	return keys
}

func (h *history) step() {
	switch n := h.IntN(100); {
	case n < 60:
		h.addLayer()
	case n < 70:
		h.expire()
	case n < 74:
		require.NoError(h.t, h.tree.Tidy(h.ctx))
	case n < 80:
		h.commit()
	case n < 83:
		h.checkBlobs()
	case n < 86:
		h.reopen()
	case n < 90:
		h.held = append(h.held, h.snapshot())
	default:
		h.checkAndRelease(h.snapshot())
	}
}

func (h *history) snapshot() snapshot { return snapshot{h.tree.View(), h.live()} }

// addLayer fills several buffers. A row in a later buffer replaces one in an earlier buffer.
func (h *history) addLayer() {
	var buffers []*sst.Buffer
	add := h.tree.Add
	if h.IntN(20) == 0 {
		add = h.tree.Replace
		clear(h.rows)
	}
	h.tree.ExpectReads(h.IntN(2) == 0)
	tombstones := oneOf(h, 0, 0.1, 0.1, 0.9)
	for i := range 1 + h.IntN(len(h.buffers)) {
		for range oneOf(h, 0, 1, 10, 40, 100) {
			r := h.randomRow(h.Float64() < tombstones)
			h.buffers[i].Add(r.plain())
			h.rows[row{tag: r.tag, key: r.key, sub: r.sub}] = r
			h.wakes[r.key] = append(h.wakes[r.key], r.wake)
		}
		buffers = append(buffers, &h.buffers[i])
	}
	require.NoError(h.t, add(h.ctx, buffers...))
}

func (h *history) randomRow(tombstone bool) row {
	r := row{tag: h.randomTag(), key: oneOf(h, h.keys...)}
	if h.hasSubs {
		r.sub = oneOf(h, "", "a", "b", "c", padded("d", 200))
	}
	if tombstone {
		return r
	}
	h.written++
	r.value = padded(fmt.Sprint(h.written), oneOf(h, 0, 0, h.IntN(2*h.valueBytes), h.IntN(2*h.valueBytes), 110+h.IntN(20)))
	r.touched, r.timer = oneOf(h, 0, h.soon(), h.soon()), oneOf(h, 0, 0, h.soon())
	r.wake = oneOf(h, 0, 0, r.timer, h.soon())
	if r.timer != 0 && h.IntN(3) == 0 {
		r.value = ""
	}
	return r
}

// soon returns a time near the horizon, and usually after it.
func (h *history) soon() int64 { return max(h.horizon+h.Int64N(8), 1) }

func (h *history) randomTag() int64 {
	if !h.tagged || h.untagged && h.IntN(2) == 0 {
		return 0
	}
	return h.soon()
}

// expire sometimes tries to move the horizon back, which should do nothing.
func (h *history) expire() {
	horizon := h.horizon + oneOf[int64](h, -2, 1, 1, 3, 8)
	h.tree.Expire(horizon)
	h.horizon = max(h.horizon, horizon)
	require.Equal(h.t, h.horizon, h.tree.Horizon())
}

// reopen also shows that views can be read after their tree is closed.
func (h *history) reopen() {
	contents, old := h.commit(), h.tree
	if h.kind == noStore { // Segments last only while some tree has them.
		h.tree = lsm.Open(h.config, contents)
		old.Close()
		return
	}
	old.Close()
	h.releaseViews()
	h.close(contents)
	h.open(contents)
	if h.IntN(2) == 0 {
		h.tree.Warm()
	}
}

func (h *history) releaseViews() {
	for _, s := range h.held {
		h.checkAndRelease(s)
	}
	h.held = nil
}

// checkBlobs checks that the store has the blobs that the tree and the views need, and no others.
func (h *history) checkBlobs() {
	h.settle()
	needed := blobsOf(h.commit())
	for _, s := range h.held {
		needed = append(needed, s.Blobs()...)
	}
	if h.kind != noStore {
		require.Equal(h.t, distinct(needed), h.stored())
	}
}

func (h *history) checkAndRelease(s snapshot) {
	defer s.Release()
	h.checkScan(s, sst.Everything)
	h.checkScan(s, h.randomSpan())
	h.checkScan(s, sst.SpanOf(h.randomTag(), h.randomHashes()))
	h.checkFind(s, h.randomTag(), h.keys)
	h.checkFind(s, h.randomTag(), []string{oneOf(h, h.keys...), oneOf(h, h.keys...), "absent", keyWithHash("3 absent", 0)})
	h.checkTags(s)
	if !h.tagged {
		after := max(s.Horizon()+h.Int64N(8)-2, 0)
		h.checkWaking(s, sst.Period{After: after, Until: after + h.Int64N(4)}, oneOf(h, lsm.AllHashes, h.randomHashes()))
	}
}

func (h *history) randomHashes() hashes {
	end := func() uint32 { return oneOf(h, h.Uint32(), row{key: oneOf(h, h.keys...)}.position().Hash) }
	a, b := end(), end()
	return hashes{First: min(a, b), Last: max(a, b)}
}

func (h *history) randomSpan() sst.Span {
	a, b, among := h.randomTag(), h.randomTag(), h.randomHashes()
	return sst.Span{First: sst.Position{Tag: min(a, b), Hash: among.First}, Last: sst.Position{Tag: max(a, b), Hash: among.Last}}
}

func (h *history) checkScan(s snapshot, span sst.Span) {
	got, err := scan(h.ctx, s.View, span)
	require.NoError(h.t, err)
	want := where(s.live, func(r row) bool { return r.position().Compare(span.First) >= 0 && r.position().Compare(span.Last) <= 0 })
	requireRows(h.t, want, got, fmt.Sprint("a scan of ", span))
	require.GreaterOrEqual(h.t, s.Size(span).Rows, len(want))
}

// checkFind asks for the first key twice, which should not repeat its rows.
func (h *history) checkFind(s snapshot, tag int64, keys []string) {
	h.lookup.HasSubs = h.hasSubs || h.IntN(4) == 0
	got, err := find(h.ctx, s.View, &h.lookup, tag, slices.Concat(keys, keys[:1]))
	require.NoError(h.t, err)
	requireRows(h.t, where(s.live, func(r row) bool { return r.tag == tag && slices.Contains(keys, r.key) }), got, "a lookup")
}

// checkTags allows for tags whose rows have all been deleted.
func (h *history) checkTags(s snapshot) {
	tags, err := s.Tags(h.ctx)
	require.NoError(h.t, err)
	require.True(h.t, slices.Equal(distinct(tags), tags), "the tags %v are out of order", tags)
	requireRows(h.t, nil, where(s.live, func(r row) bool { return !slices.Contains(tags, r.tag) }), "rows whose tag is not listed")
	for _, tag := range tags {
		require.True(h.t, tag == 0 && h.untagged || tag > s.Horizon(), "tag %d has expired or was never used", tag)
	}
}

// checkWaking allows for keys that once had a wake in the period.
func (h *history) checkWaking(s snapshot, p sst.Period, among hashes) {
	h.lookup.HasSubs = h.hasSubs
	got, err := waking(h.ctx, s.View, &h.lookup, p, among)
	require.NoError(h.t, err)
	isDue := func(at int64) bool { return p.After < at && at <= p.Until }
	due := keysOf(where(s.live, func(r row) bool { return isDue(r.wake) }))
	excused := keysOf(where(got, func(r row) bool { return slices.ContainsFunc(h.wakes[r.key], isDue) }))
	keys := distinct(slices.Concat(due, excused))
	requireRows(h.t, where(s.live, func(r row) bool { return among.Has(r.position().Hash) && slices.Contains(keys, r.key) }), got, "waking")

	bytes, err := s.WakingBytes(h.ctx, p)
	require.NoError(h.t, err)
	require.True(h.t, bytes > 0 || len(due) == 0, "WakingBytes is zero, but rows wake")
}
