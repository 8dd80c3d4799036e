package checkpoint

import (
	"encoding/binary"
	"encoding/json"
	"maps"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/state"
)

// A stored is all that a store has under one name.
type stored struct {
	Head           []byte
	Blobs, Ledgers map[string][]byte
}

func samples(t testing.TB) (all []stored) {
	for _, name := range []string{"checkpoint-v1.json", "checkpoint-v1-event-time.json"} {
		data, err := os.ReadFile("../../stream/testdata/" + name)
		require.NoError(t, err)
		var s stored
		require.NoError(t, json.Unmarshal(data, &s))
		all = append(all, s)
	}
	return all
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
func enveloped(body []byte) []byte {
	w := codec.Writer{Bytes: append([]byte(magic), Version)}
	w.Blob(body)
	return binary.LittleEndian.AppendUint32(w.Bytes, checksum(w.Bytes))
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
		l, err := DecodeLedger(enveloped(body))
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

// FuzzSegment checks that Verify passes just the segments that can be restored,
// and that shards share out their keys with none lost.
func FuzzSegment(f *testing.F) {
	sample := samples(f)[0]
	m, err := decodeManifest(sample.Head)
	require.NoError(f, err)
	names := m.Names(KeyedState, KeyedWindow)
	for i, name := range names {
		for _, blob := range blobsOf(m.Entries[name].Log.Segments) {
			f.Add(sample.Blobs[blob], uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, which uint8) {
		c := New(storeOf(t, map[string]stored{job: {Head: sample.Head, Blobs: map[string][]byte{"s-0": data}}}), job, quiet)
		e := Entry{Layout: m.Entries[names[int(which)%len(names)]].Layout}
		e.Log.Segments = []Segment{{Name: "s", Bytes: len(data), Checksum: checksum(data)}}
		var damage error
		c.Verify(t.Context(), &Manifest{Entries: map[string]*Entry{"e": &e}}, func(_ string, err error) { damage = err })
		whole, err := restore(t, c, e, shard.Shard{})
		if damage != nil || err != nil {
			require.ErrorIs(t, damage, ErrCorrupt)
			require.ErrorIs(t, err, ErrCorrupt)
			return
		}
		first, _ := restore(t, c, e, shard.Shard{Index: 0, Count: 2})
		second, _ := restore(t, c, e, shard.Shard{Index: 1, Count: 2})
		require.Len(t, whole, len(first)+len(second))
		maps.Copy(first, second)
		require.Equal(t, whole, first)
	})
}

// restore returns a shard's states, by tag and key.
func restore(t *testing.T, c *Checkpoint, e Entry, s shard.Shard) (map[[2]any]entry.State[string], error) {
	frames, err := c.Frames(t.Context(), e.Log)
	if err == nil {
		_, err = e.Layout.filterShare(frames, s)
	}
	if err != nil {
		return nil, err
	}
	all := map[[2]any]entry.State[string]{}
	return all, Latest(e.Layout.Entries(), frames, nil, func(tag int64, states map[string]entry.State[string]) error {
		for key, s := range states {
			all[[2]any{tag, key}] = s
		}
		return nil
	})
}
