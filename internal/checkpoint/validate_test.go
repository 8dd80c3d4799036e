package checkpoint

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/state"
)

// spoilt returns a store with one commit, whose manifest was changed and encoded again.
func spoilt(t *testing.T, change func(*Manifest, *Entry)) state.Store {
	store := state.Memory()
	c := acquire(t, store)
	require.NoError(t, commit(t.Context(), c, frame(1, "state")))
	m := c.Manifest()
	change(&m, m.Entries["log"])
	head, err := encodeEnvelope(manifestCodec, m)
	require.NoError(t, err)
	require.NoError(t, store.Swap(t.Context(), job, state.Swap{Old: c.head, New: head}))
	return store
}

func TestASenselessManifestIsDamage(t *testing.T) {
	for want, change := range map[string]func(*Manifest, *Entry){
		"no table of entries":       func(m *Manifest, _ *Entry) { m.Entries = nil },
		`entry "log" is null`:       func(m *Manifest, _ *Entry) { m.Entries["log"] = nil },
		"lease is -1ns":             func(m *Manifest, _ *Entry) { m.Lease = -1 },
		"has -1 shards":             func(m *Manifest, _ *Entry) { m.Sharding.Count = -1 },
		"has 1025 shards":           func(m *Manifest, _ *Entry) { m.Sharding.Count = 1025 },
		"is shard 2 of 2":           func(m *Manifest, _ *Entry) { m.Sharding = Sharding{Count: 2, Index: 2, IsShard: true} },
		`a segment is named "a/b"`:  func(m *Manifest, _ *Entry) { m.Savepoints = []Savepoint{{Manifest: Segment{Name: "a/b", Bytes: 1}}} },
		"no table of positions":     func(_ *Manifest, e *Entry) { e.Positions = nil },
		"a negative size":           func(_ *Manifest, e *Entry) { e.Log.Keys = -1 },
		`a window of "0s every 0s"`: func(_ *Manifest, e *Entry) { e.Layout.Window = "0s every 0s" },
		"has -1 bytes":              func(_ *Manifest, e *Entry) { e.Log.Segments[0].Bytes = -1 },
		"past the limit":            func(_ *Manifest, e *Entry) { e.Log.Segments[0].Bytes = math.MaxInt },
		"-1048640 is missing":       func(_ *Manifest, e *Entry) { e.Log.Segments[0].Bytes = maxBytes },
	} {
		t.Run(want, func(t *testing.T) {
			_, err := readAll(t.Context(), spoilt(t, change))
			require.ErrorIs(t, err, ErrCorrupt)
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestASenselessManifestIsNeverWritten(t *testing.T) {
	store := spoilt(t, func(*Manifest, *Entry) {})
	assert.ErrorContains(t, commit(t.Context(), acquire(t, store), Change{Keys: -1}), "is not written")
	requireFrames(t, store, "state")
}

func TestSegmentsThatLackTheirFramesAreNotMerged(t *testing.T) {
	store := spoilt(t, func(_ *Manifest, e *Entry) {
		e.Log.Expired, e.Log.Segments[0].Last = 1, 2
		e.Log.Segments = slices.Repeat(e.Log.Segments, mergeWidth)
	})
	assert.ErrorIs(t, commit(t.Context(), acquire(t, store), Change{}), ErrCorrupt)
}

func TestASegmentOverTheTrustedSizeComesBack(t *testing.T) {
	store, large := state.Memory(), string(make([]byte, trustedBytes))
	require.NoError(t, commit(t.Context(), acquire(t, store), frame(1, large)))
	requireFrames(t, store, large)
}

func TestALedgerWithAGapIsRefused(t *testing.T) {
	data, err := (&Ledger{Intents: []Intent{{Stamp: Stamp{ID: 1}}, {Stamp: Stamp{ID: 3}}}}).Encode()
	require.NoError(t, err)
	_, err = DecodeLedger(data)
	require.ErrorIs(t, err, ErrLedger)
	assert.ErrorContains(t, err, "batch 3 follows batch 1")
}
