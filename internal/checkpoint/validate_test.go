package checkpoint

import (
	"bytes"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/lsm/segment"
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
		"no table of entries": func(m *Manifest, _ *Entry) { m.Entries = nil },
		`entry "log" is null`: func(m *Manifest, _ *Entry) { m.Entries["log"] = nil },
		"lease is -1ns":       func(m *Manifest, _ *Entry) { m.Lease = -1 },
		"has -1 shards":       func(m *Manifest, _ *Entry) { m.Sharding.Count = -1 },
		"has 1025 shards":     func(m *Manifest, _ *Entry) { m.Sharding.Count = 1025 },
		"is shard 2 of 2":     func(m *Manifest, _ *Entry) { m.Sharding = Sharding{Count: 2, Index: 2, IsShard: true} },
		`a segment is named "a/b"`: func(m *Manifest, _ *Entry) {
			m.Savepoints = []Savepoint{{Manifest: segment.Ref{Name: "a/b", Bytes: 1}}}
		},
		"no table of positions":   func(_ *Manifest, e *Entry) { e.Positions = nil },
		"a negative size":         func(_ *Manifest, e *Entry) { e.Memo.Keys = -1 },
		"a window of 1s every 0s": func(_ *Manifest, e *Entry) { e.Layout.Window.Length = time.Second },
		"has -1 bytes":            func(_ *Manifest, e *Entry) { e.Unsorted = []LogSegment{{Ref: segment.Ref{Name: "a", Bytes: -1}}} },
		"past the limit":          func(_ *Manifest, e *Entry) { e.Rows.Layers[0][0].Segment.Bytes = math.MaxInt },
		"-1048640 is missing":     func(_ *Manifest, e *Entry) { e.Rows.Layers[0][0].Segment.Bytes = maxBytes },
		"lies outside segment":    func(_ *Manifest, e *Entry) { e.Rows.Layers[0][0].Offset = 1 },
		"has impossible rows":     func(_ *Manifest, e *Entry) { e.Rows.Layers[0][0].Summary.Rows = 0 },
		"is one blob of": func(_ *Manifest, e *Entry) {
			e.Rows.Layers[0][0].Segment = segment.Ref{Name: "a", Bytes: maxBytes, Whole: true}
		},
	} {
		t.Run(want, func(t *testing.T) {
			err := verify(t.Context(), spoilt(t, change))
			require.ErrorIs(t, err, ErrCorrupt)
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestASenselessManifestIsNeverWritten(t *testing.T) {
	store := spoilt(t, func(*Manifest, *Entry) {})
	assert.ErrorContains(t, commit(t.Context(), acquire(t, store), Change{Memo: &Memo{Keys: -1}}), "is not written")
	requireFrames(t, store, "state")
}

func TestAVersion1WindowOfZeroIsDamage(t *testing.T) {
	body := bytes.ReplaceAll(bodyOf(samples(t)[0].Head), []byte("4s every 1s"), []byte("0s every 0s"))
	_, err := decodeManifest(enveloped(1, body))
	require.ErrorIs(t, err, ErrCorrupt)
	assert.ErrorContains(t, err, `a window of "0s every 0s"`)
}

func TestASegmentOverTheTrustedSizeComesBack(t *testing.T) {
	store, large := state.Memory(), string(make([]byte, 16<<20))
	require.NoError(t, commit(t.Context(), acquire(t, store), frame(1, large)))
	requireFrames(t, store, large)
	assert.NoError(t, verify(t.Context(), store))
}

func TestALedgerWithAGapIsRefused(t *testing.T) {
	data, err := (&Ledger{Intents: []Intent{{Stamp: Stamp{ID: 1}}, {Stamp: Stamp{ID: 3}}}}).Encode()
	require.NoError(t, err)
	_, err = DecodeLedger(data)
	require.ErrorIs(t, err, ErrLedger)
	assert.ErrorContains(t, err, "batch 3 follows batch 1")
}
