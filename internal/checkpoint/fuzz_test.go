package checkpoint

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/state"
)

// A stored is all that a store has under one name.
type stored struct {
	Head           []byte
	Blobs, Ledgers map[string][]byte
}

func golden[T any](t testing.TB, file string) (value T) {
	data, err := os.ReadFile("../../stream/testdata/" + file)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &value))
	return value
}

// samples returns two checkpoints of version 1, and then the same two after a run has upgraded them.
func samples(t testing.TB) []stored {
	all := []stored{golden[stored](t, "checkpoint-v1.json"), golden[stored](t, "checkpoint-v1-event-time.json")}
	for _, old := range slices.Clone(all) {
		store := storeOf(t, map[string]stored{job: old})
		require.NoError(t, upgrade(t.Context(), store, job))
		all = append(all, contentsOf(t, store, job))
	}
	return all
}

func contentsOf(t testing.TB, store state.Store, name string) stored {
	head, err := store.Head(t.Context(), name)
	require.NoError(t, err)
	names, err := store.List(t.Context(), name)
	require.NoError(t, err)
	s := stored{Head: head, Blobs: map[string][]byte{}}
	for _, blob := range names {
		s.Blobs[blob], err = store.Get(t.Context(), name, blob)
		require.NoError(t, err)
	}
	return s
}

func storeOf(t testing.TB, parts map[string]stored) state.Store {
	store := state.Memory()
	for name, s := range parts {
		require.NoError(t, store.Swap(t.Context(), name, state.Swap{New: s.Head}))
		for blob, data := range s.Blobs {
			require.NoError(t, store.Put(t.Context(), name, blob, data))
		}
	}
	return store
}

// enveloped puts an envelope around CBOR, so that mutations get past the checksum.
func enveloped(version byte, body []byte) []byte {
	w := codec.Writer{Bytes: append([]byte(magic), version)}
	w.Blob(body)
	return binary.LittleEndian.AppendUint32(w.Bytes, segment.Checksum(w.Bytes))
}

func bodyOf(envelope []byte) []byte {
	r := codec.Reader{Bytes: envelope[len(magic)+1:]}
	return r.Blob()
}

func FuzzLedger(f *testing.F) {
	sample := samples(f)[0]
	m, err := decodeManifest(sample.Head)
	require.NoError(f, err)
	for _, ledger := range sample.Ledgers {
		f.Add(bodyOf(ledger))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		l, err := DecodeLedger(enveloped(Version, body))
		if err != nil {
			require.ErrorIs(t, err, ErrLedger)
			return
		}
		ahead, _, _ := m.Ahead(m.Names(Sink)[0], l)
		for i, intent := range ahead {
			require.Equal(t, m.Last.ID+1+int64(i), intent.Stamp.ID)
		}
		l = l.With(Intent{Stamp: Stamp{ID: l.Last().ID + 1}})
		data, err := l.Encode()
		require.NoError(t, err)
		again, err := DecodeLedger(data)
		require.NoError(t, err)
		require.Equal(t, l, again)
	})
}

// FuzzSegment checks that Verify passes just the segments of version 1 that can be sorted into rows,
// and that shards share those rows out with none lost.
func FuzzSegment(f *testing.F) {
	var layouts []Layout
	for _, sample := range samples(f)[:2] {
		m, err := decodeManifest(sample.Head)
		require.NoError(f, err)
		for _, name := range m.Names(KeyedState, KeyedWindow, RecordWindow, WaitingRoom) {
			for ref := range m.Entries[name].Segments {
				f.Add(sample.Blobs[ref.Blobs()[0]], uint8(len(layouts)))
			}
			layouts = append(layouts, m.Entries[name].Layout)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, which uint8) {
		c, e := withLog(t, layouts[int(which)%len(layouts)], data)
		var damage error
		c.Verify(t.Context(), &Manifest{Entries: map[string]*Entry{"e": e}}, Checked{}, func(_ string, err error) { damage = err })
		whole, err := rowsOf(t.Context(), c, e)
		if damage != nil || err != nil {
			require.ErrorIs(t, damage, ErrCorrupt)
			require.ErrorIs(t, err, ErrCorrupt)
			return
		}
		require.ElementsMatch(t, whole, slices.Concat(shareOf(t, c, e, shard.Shard{Index: 0, Count: 2}), shareOf(t, c, e, shard.Shard{Index: 1, Count: 2})))
	})
}

func shareOf(t *testing.T, c *Checkpoint, e *Entry, s shard.Shard) []string {
	tree := c.newTree(0)
	defer tree.Close()
	require.NoError(t, c.copyRows(t.Context(), tree, c, e, s.Hashes(), keepRow, keepRow))
	rows, err := rowsOf(t.Context(), c, &Entry{Rows: tree.Contents()})
	require.NoError(t, err)
	return rows
}
