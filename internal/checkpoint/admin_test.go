package checkpoint_test

// These tests give damaged manifests to package admin and to a run. They are here, and not in
// admin, because making such a manifest needs this package's unexported encoder.

import (
	"context"
	"log/slog"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/admin"
	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/state"
)

const job = checkpoint.TestJob

type stored = checkpoint.Stored

var (
	quiet      = slog.New(slog.DiscardHandler)
	claims     = checkpoint.TestClaims
	samples    = checkpoint.Samples
	storeOf    = checkpoint.StoreOf
	contentsOf = checkpoint.ContentsOf
	spoilt     = checkpoint.Spoilt
	frame      = checkpoint.OneFrame
	bodyOf     = checkpoint.BodyOf
	enveloped  = checkpoint.Enveloped
)

func editOf(t *testing.T, change func(*checkpoint.Manifest, *checkpoint.Entry)) *admin.Edit {
	j, err := admin.OpenJob(t.Context(), spoilt(t, change), job, quiet)
	require.NoError(t, err)
	return j.Edit()
}

func TestResetClockRefusesAPaneFromTheFuture(t *testing.T) {
	edit := editOf(t, func(m *checkpoint.Manifest, e *checkpoint.Entry) {
		m.Last.Time, e.Layout.Window, e.Rows.Layers[0][0].Summary.Last.Tag = 10e9, checkpoint.Window{Length: time.Second, Slide: time.Second}, 12e9
	})
	assert.ErrorIs(t, edit.ResetClock(epoch), checkpoint.ErrCorrupt)
}

func TestSkipIntentPassesOverASourceThatIsGone(t *testing.T) {
	edit := editOf(t, func(m *checkpoint.Manifest, _ *checkpoint.Entry) {
		m.Intent = &checkpoint.Intent{Inputs: map[string]checkpoint.Input{"gone": {}}}
	})
	assert.NoError(t, edit.SkipIntent())
}

// sharded returns a sample as two shards that have each taken a savepoint.
func sharded(t testing.TB, sample stored) map[string]stored {
	ctx, store := t.Context(), storeOf(t, map[string]stored{job: sample})
	j, err := admin.OpenJob(ctx, store, job, quiet)
	require.NoError(t, err)
	edit := j.Edit()
	_ = edit.DropIntent() // if it has one
	for _, name := range edit.After.Names(checkpoint.Source) {
		source := edit.After.Entries[name]
		source.Rows, source.Unsorted = lsm.Contents{}, nil
	}
	require.NoError(t, edit.Reshard(2))
	_, err = edit.Apply(ctx, epoch)
	require.NoError(t, err)
	parts := map[string]stored{}
	for index := range 2 {
		s := shard.Shard{Index: index, Count: 2}
		c := checkpoint.New(store, s.Name(job), quiet)
		require.NoError(t, c.Seize(ctx, 0))
		require.NoError(t, c.Enter(ctx, job, s, "graph", "", claimsOf(edit.After)))
		require.NoError(t, c.Grant(ctx, "kept", epoch))
		parts[s.Name(job)] = contentsOf(t, store, s.Name(job))
	}
	parts[job] = contentsOf(t, store, job)
	return parts
}

var epoch = time.Unix(0, 0)

func claimsOf(m checkpoint.Manifest) checkpoint.Claims {
	c := checkpoint.Claims{Layouts: map[string]checkpoint.Layout{}}
	for name, e := range m.Entries {
		c.Layouts[name] = e.Layout
	}
	return c
}

// edits are what `weir` can do to a job. Any may be refused.
var edits = []func(context.Context, *admin.Job, *admin.Edit) error{
	func(_ context.Context, _ *admin.Job, e *admin.Edit) error { return e.SkipIntent() },
	func(_ context.Context, _ *admin.Job, e *admin.Edit) error { return e.ResetLedger("sink") },
	func(_ context.Context, _ *admin.Job, e *admin.Edit) error { _ = e.DropIntent(); return e.Reshard(0) },
	func(_ context.Context, _ *admin.Job, e *admin.Edit) error { _ = e.DropIntent(); return e.Reshard(3) },
	func(_ context.Context, _ *admin.Job, e *admin.Edit) error {
		_ = e.DropIntent()
		return e.ResetClock(epoch)
	},
	func(_ context.Context, _ *admin.Job, e *admin.Edit) error {
		for _, name := range e.After.Names(checkpoint.Source) {
			_ = e.Skip(name, checkpoint.Skip{Partition: "records", From: 7, Until: 9})
			_ = e.Move(name, map[string]checkpoint.Position{"new": {Offset: 1}})
		}
		for _, name := range e.After.Names(checkpoint.KeyedState) {
			_ = e.Drop(name)
		}
		return nil
	},
	func(ctx context.Context, _ *admin.Job, e *admin.Edit) (err error) {
		for _, p := range e.Before.Savepoints {
			_, err = e.Rewind(ctx, p)
		}
		return err
	},
	func(ctx context.Context, j *admin.Job, _ *admin.Edit) error {
		return j.Copy(ctx, state.Memory(), false, func(int) {})
	},
}

// exercise inspects, edits and runs a job. Nothing may make its head unreadable.
func exercise(t *testing.T, parts map[string]stored, edit uint8) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second) // a lease may be of any length
		defer cancel()
		store := storeOf(t, parts)
		j, err := admin.OpenJob(ctx, store, job, quiet)
		if err != nil {
			require.ErrorIs(t, err, checkpoint.ErrCorrupt)
			return
		}
		if inspect(t, j, parts) > 1<<30 { // naming that many blobs is too slow for a fuzzer
			return
		}
		if e := j.Edit(); edits[int(edit)%len(edits)](ctx, j, e) == nil {
			_, _ = e.Apply(ctx, epoch)
		}
		j, err = admin.OpenJob(t.Context(), store, job, quiet)
		require.NoError(t, err)
		for index := range min(max(len(j.Shards()), 1), 2) {
			runBatch(ctx, store, shard.Shard{Index: index, Count: len(j.Shards())}, claimsOf(j.Manifest()))
		}
		_, err = admin.OpenJob(t.Context(), store, job, quiet)
		require.NoError(t, err)
	})
}

// inspect verifies a job, and returns how many bytes it claims to have.
func inspect(t *testing.T, j *admin.Job, parts map[string]stored) (bytes int) {
	for _, p := range parts {
		m, _ := checkpoint.DecodeManifest(p.Head) // A damaged one is empty.
		for _, s := range m.Segments() {
			bytes += s.Bytes
		}
	}
	m := j.Manifest()
	j.Verify(t.Context(), &m, checkpoint.Checked{}, func(_ string, damage error) {
		if damage != nil {
			require.ErrorIs(t, damage, checkpoint.ErrCorrupt)
		}
	})
	if err := m.Check(claims); err != nil {
		require.ErrorIs(t, err, checkpoint.ErrIncompatible)
	}
	_, _ = j.Segments(t.Context())
	for _, e := range m.Entries {
		if view, err := j.Rows(t.Context(), e); err == nil {
			_ = view.Scan(t.Context(), sst.Everything, func(*sst.Row) error { return nil })
			view.Release()
		}
	}
	return bytes
}

func runBatch(ctx context.Context, store state.Store, s shard.Shard, claims checkpoint.Claims) {
	c, err := checkpoint.Open(ctx, store, s.Name(job), quiet)
	if err != nil {
		return
	}
	defer c.Close()
	if own(ctx, c, s, claims) != nil || c.Adopt(ctx, claims) != nil {
		return
	}
	changes := map[string]checkpoint.Change{}
	for name := range claims.Layouts {
		_ = c.Read(ctx, name, func(checkpoint.Frame) error { return nil })
		_ = c.Start(ctx, name, map[string]checkpoint.Position{"new": {}})
		changes[name] = frame(math.MaxInt64-1, "\x00")
	}
	_ = c.SavepointAtStart(ctx, checkpoint.History{Count: 2, Span: time.Hour}, epoch)
	if c.Intend(ctx, checkpoint.Intent{Stamp: checkpoint.Stamp{ID: c.Manifest().Last.ID + 1}}, nil) == nil {
		_ = c.Commit(ctx, changes, checkpoint.Position{})
	}
}

func own(ctx context.Context, c *checkpoint.Checkpoint, s shard.Shard, claims checkpoint.Claims) error {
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
		s := all[int(sample)%len(all)]
		exercise(t, map[string]stored{job: {Head: enveloped(byte(checkpoint.VersionOf(s.Head)), body), Blobs: s.Blobs}}, edit)
	})
}

// FuzzManifestFields reaches what changed bytes seldom do: a root or a shard
// that is valid CBOR, with a number or a text of another length.
func FuzzManifestFields(f *testing.F) {
	var jobs []map[string]stored
	for _, sample := range samples(f) {
		jobs = append(jobs, map[string]stored{job: sample}, sharded(f, sample))
	}
	for sample := range uint8(len(jobs)) {
		for edit := range uint8(len(edits)) {
			f.Add(sample, edit/2, edit, uint16(edit)*40, int64(1), edit*8, "0s every 0s")
		}
	}
	f.Fuzz(func(t *testing.T, sample, part, edit uint8, field uint16, n int64, shift uint8, text string) {
		parts := maps.Clone(jobs[int(sample)%len(jobs)])
		name := slices.Sorted(maps.Keys(parts))[int(part)%len(parts)]
		m, err := checkpoint.DecodeManifest(parts[name].Head)
		require.NoError(t, err)
		all := fieldsOf(reflect.ValueOf(&m).Elem())
		spoil(all[int(field)%len(all)], n<<(shift%64), text)
		head, err := checkpoint.EncodeUnvalidated(m)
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
