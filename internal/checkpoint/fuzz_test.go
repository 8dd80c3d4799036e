package checkpoint

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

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

// sharded returns a sample as two shards that have each taken a savepoint.
func sharded(t testing.TB, sample stored) map[string]stored {
	ctx, store := t.Context(), storeOf(t, map[string]stored{job: sample})
	j, err := OpenJob(ctx, store, job, quiet)
	require.NoError(t, err)
	edit := j.Edit()
	_ = edit.DropIntent() // if it has one
	for _, name := range edit.After.Names(Source) {
		edit.After.Entries[name].Log = Log{}
	}
	require.NoError(t, edit.Reshard(2))
	_, err = edit.Apply(ctx, epoch)
	require.NoError(t, err)
	parts := map[string]stored{}
	for index := range 2 {
		s := shard.Shard{Index: index, Count: 2}
		c := New(store, s.Name(job), quiet)
		require.NoError(t, c.Seize(ctx, 0))
		require.NoError(t, c.Enter(ctx, job, s, "graph", "", claimsOf(edit.After)))
		require.NoError(t, c.Grant(ctx, "kept", epoch))
		parts[c.job] = contentsOf(t, store, c.job)
	}
	parts[job] = contentsOf(t, store, job)
	return parts
}

var epoch = time.Unix(0, 0)

func claimsOf(m Manifest) Claims {
	c := Claims{Layouts: map[string]Layout{}}
	for name, e := range m.Entries {
		c.Layouts[name] = e.Layout
	}
	return c
}

// resealed puts an envelope around CBOR, so that mutations get past the checksum.
func resealed(body []byte) []byte {
	w := codec.Writer{Bytes: append([]byte(magic), Version)}
	w.Blob(body)
	return binary.LittleEndian.AppendUint32(w.Bytes, checksum(w.Bytes))
}

func bodyOf(sealed []byte) []byte {
	r := codec.Reader{Bytes: sealed[len(magic)+1:]}
	return r.Blob()
}

// edits are what `weir` can do to a job. Any may be refused.
var edits = []func(context.Context, *Edit) error{
	func(_ context.Context, e *Edit) error { return e.SkipIntent() },
	func(_ context.Context, e *Edit) error { return e.ResetLedger("sink") },
	func(_ context.Context, e *Edit) error { _ = e.DropIntent(); return e.Reshard(0) },
	func(_ context.Context, e *Edit) error { _ = e.DropIntent(); return e.Reshard(3) },
	func(ctx context.Context, e *Edit) error { _ = e.DropIntent(); return e.ResetClock(ctx, epoch) },
	func(_ context.Context, e *Edit) error {
		for _, name := range e.After.Names(Source) {
			_ = e.Skip(name, Skip{"records", 7, 9})
			_ = e.Move(name, map[string]Position{"new": {Offset: 1}})
		}
		for _, name := range e.After.Names(KeyedState) {
			_ = e.Drop(name)
		}
		return nil
	},
	func(ctx context.Context, e *Edit) (err error) {
		for _, p := range e.Before.Savepoints {
			_, err = e.Rewind(ctx, p)
		}
		return err
	},
	func(ctx context.Context, e *Edit) error { return e.job.Copy(ctx, state.Memory(), false, func(int) {}) },
}

// exercise inspects, edits and runs a job. Nothing may make its head unreadable.
func exercise(t *testing.T, parts map[string]stored, edit uint8) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second) // a lease may be of any length
		defer cancel()
		store := storeOf(t, parts)
		j, err := OpenJob(ctx, store, job, quiet)
		if err != nil {
			require.ErrorIs(t, err, ErrCorrupt)
			return
		}
		if inspect(t, j) > 1<<30 { // naming that many blobs is too slow for a fuzzer
			return
		}
		if e := j.Edit(); edits[int(edit)%len(edits)](ctx, e) == nil {
			_, _ = e.Apply(ctx, epoch)
		}
		j, err = OpenJob(t.Context(), store, job, quiet)
		require.NoError(t, err)
		for index := range min(max(j.count(), 1), 2) {
			runBatch(ctx, store, shard.Shard{Index: index, Count: j.count()}, claimsOf(j.Manifest()))
		}
		_, err = OpenJob(t.Context(), store, job, quiet)
		require.NoError(t, err)
	})
}

// inspect verifies a job, and returns how many bytes it claims to have.
func inspect(t *testing.T, j *Job) (bytes int) {
	for _, p := range append([]*part{j.root}, j.shards...) {
		for _, s := range p.manifest.segments() {
			bytes += s.Bytes
		}
	}
	m := j.Manifest()
	j.Verify(t.Context(), &m, func(_ string, damage error) {
		if damage != nil {
			require.ErrorIs(t, damage, ErrCorrupt)
		}
	})
	if err := m.Check(claims); err != nil {
		require.ErrorIs(t, err, ErrIncompatible)
	}
	_, _ = j.Segments(t.Context())
	return bytes
}

func runBatch(ctx context.Context, store state.Store, s shard.Shard, claims Claims) {
	c, err := Open(ctx, store, s.Name(job), quiet)
	if err != nil || own(ctx, c, s, claims) != nil || c.Adopt(ctx, claims) != nil {
		return
	}
	changes := map[string]Change{}
	for name := range claims.Layouts {
		_ = c.Read(ctx, name, func(Frame) error { return nil })
		_ = c.Start(ctx, name, map[string]Position{"new": {}})
		changes[name] = frame(Forever, "")
	}
	_ = c.KeepStart(ctx, History{Count: 2, Span: time.Hour}, epoch)
	if c.Intend(ctx, Intent{Stamp: Stamp{ID: c.manifest.Last.ID + 1}}, nil) == nil {
		_ = c.Commit(ctx, changes, Position{})
	}
}

func own(ctx context.Context, c *Checkpoint, s shard.Shard, claims Claims) error {
	if s.Alone() {
		return c.Acquire(ctx, ctx, claims, 0)
	}
	if err := c.Seize(ctx, 0); err != nil {
		return err
	}
	return c.Enter(ctx, job, s, "other graph", "", claims)
}

func FuzzManifestBytes(f *testing.F) {
	all := samples(f)
	for i, sample := range all {
		f.Add(bodyOf(sample.Head), uint8(i), uint8(i))
	}
	f.Fuzz(func(t *testing.T, body []byte, sample, edit uint8) {
		exercise(t, map[string]stored{job: {Head: resealed(body), Blobs: all[int(sample)%len(all)].Blobs}}, edit)
	})
}

// FuzzManifestFields reaches what changed bytes seldom do: a root or a shard
// that is valid CBOR, with a number or a text of another length.
func FuzzManifestFields(f *testing.F) {
	var jobs []map[string]stored
	for _, sample := range samples(f) {
		jobs = append(jobs, map[string]stored{job: sample}, sharded(f, sample))
	}
	for edit := range uint8(len(edits)) {
		f.Add(edit, edit/2, edit, uint16(edit)*40, int64(1), edit*8, "0s every 0s")
	}
	f.Fuzz(func(t *testing.T, sample, part, edit uint8, field uint16, n int64, shift uint8, text string) {
		parts := maps.Clone(jobs[int(sample)%len(jobs)])
		name := slices.Sorted(maps.Keys(parts))[int(part)%len(parts)]
		m, err := decodeManifest(parts[name].Head)
		require.NoError(t, err)
		all := fieldsOf(reflect.ValueOf(&m).Elem())
		spoil(all[int(field)%len(all)], n<<(shift%64), text)
		head, err := seal(manifestCodec, m)
		require.NoError(t, err)
		parts[name] = stored{Head: head, Blobs: parts[name].Blobs}
		exercise(t, parts, edit)
	})
}

// fieldsOf returns, in a fixed order, all that can be set within a value.
func fieldsOf(v reflect.Value) (all []reflect.Value) {
	if v.CanSet() {
		all = append(all, v)
	}
	switch v.Kind() {
	case reflect.Pointer:
		all = append(all, fieldsOf(v.Elem())...)
	case reflect.Struct:
		for _, field := range v.Fields() {
			all = append(all, fieldsOf(field)...)
		}
	case reflect.Slice:
		for _, element := range v.Seq2() {
			all = append(all, fieldsOf(element)...)
		}
	case reflect.Map:
		for _, key := range slices.SortedFunc(v.Seq(), func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) }) {
			all = append(all, fieldsOf(v.MapIndex(key))...)
		}
	}
	return all
}

func spoil(v reflect.Value, n int64, text string) {
	switch {
	case v.CanInt():
		v.SetInt(n)
	case v.Kind() == reflect.Bool:
		v.SetBool(!v.Bool())
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Slice && n > 0:
		for range n % 5 {
			v.Set(reflect.AppendSlice(v, v))
		}
	default:
		v.SetZero()
	}
}

func FuzzLedger(f *testing.F) {
	sample := samples(f)[0]
	m, err := decodeManifest(sample.Head)
	require.NoError(f, err)
	for _, ledger := range sample.Ledgers {
		f.Add(bodyOf(ledger))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		l, err := DecodeLedger(resealed(body))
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
		_, err = e.Layout.keepShare(frames, s)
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
