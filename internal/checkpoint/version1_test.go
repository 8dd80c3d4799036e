package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/state"
)

// upgrade does to a checkpoint what a run does as it starts. Each row gets a blob of its own.
func upgrade(ctx context.Context, store state.Store, name string) error {
	c := New(store, name, quiet)
	c.SetLocal(Local{Indexes: sst.NewBudget(0), FileBytes: 1, Workers: 1})
	if err := c.Seize(ctx, 0); err != nil {
		return err
	}
	claims := Claims{Layouts: map[string]Layout{}}
	for name, e := range c.manifest.Entries {
		layout := e.Layout
		layout.KeyTags = ""
		claims.Layouts[name] = layout
	}
	return c.Adopt(ctx, claims)
}

func rowsOf(ctx context.Context, c *Checkpoint, e *Entry) (rows []string, _ error) {
	view, err := c.Rows(ctx, e)
	if err != nil {
		return nil, err
	}
	defer view.Release()
	err = view.Scan(ctx, sst.Everything, func(row *sst.Row) error {
		rows = append(rows, fmt.Sprint(*row))
		return nil
	})
	return rows, err
}

// everyRow returns the rows of a checkpoint and of its savepoints, by savepoint and entry.
func everyRow(t *testing.T, store state.Store) map[[2]string][]string {
	c, err := Open(t.Context(), store, job, quiet)
	require.NoError(t, err)
	manifests := map[string]Manifest{"": c.Manifest()}
	for _, p := range c.Savepoints() {
		manifests[p.Name], err = c.Saved(t.Context(), p)
		require.NoError(t, err)
	}
	all := map[[2]string][]string{}
	for point, m := range manifests {
		for name, e := range m.Entries {
			all[[2]string{point, name}], err = rowsOf(t.Context(), c, e)
			require.NoError(t, err)
		}
	}
	return all
}

// A dying store ends the run at one of its calls, either before or after that takes effect.
type dying struct {
	state.Store
	callsLeft atomic.Int64
	after     bool
	crash     context.CancelFunc
}

func (s *dying) call(f func() error) error {
	left := s.callsLeft.Add(-1)
	if left > 0 {
		return f()
	}
	if left == 0 && s.after {
		_ = f()
	}
	s.crash()
	return assert.AnError
}

func (s *dying) Put(ctx context.Context, job, name string, data []byte) error {
	return s.call(func() error { return s.Store.Put(ctx, job, name, data) })
}

func (s *dying) Swap(ctx context.Context, job string, swap state.Swap) error {
	return s.call(func() error { return s.Store.Swap(ctx, job, swap) })
}

func (s *dying) Get(ctx context.Context, job, name string) (data []byte, err error) {
	err = s.call(func() error { data, err = s.Store.Get(ctx, job, name); return err })
	return data, err
}

func (s *dying) Head(ctx context.Context, job string) (head []byte, err error) {
	err = s.call(func() error { head, err = s.Store.Head(ctx, job); return err })
	return head, err
}

func (s *dying) List(ctx context.Context, job string) (names []string, err error) {
	err = s.call(func() error { names, err = s.Store.List(ctx, job); return err })
	return names, err
}

func TestTheUpgradeSurvivesACrashAtEveryCall(t *testing.T) {
	shards := golden[struct{ Jobs map[string]stored }](t, "checkpoint-v1-shards.json").Jobs
	for name, old := range map[string]stored{"plain": samples(t)[0], "event time": samples(t)[1], "shard": shards["test/shard-1"]} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := everyRow(t, storeOf(t, map[string]stored{job: old}))
			calls := 1
			for crashInUpgrade(t, old, calls, false, want) && crashInUpgrade(t, old, calls, true, want) {
				calls++
			}
			assert.Greater(t, calls, 2*len(old.Blobs)/3)
		})
	}
}

// crashInUpgrade reports whether the upgrade made as many calls as it takes to crash.
func crashInUpgrade(t *testing.T, old stored, call int, after bool, want map[[2]string][]string) (crashed bool) {
	store := storeOf(t, map[string]stored{job: old})
	ctx, crash := context.WithCancel(t.Context())
	defer crash()
	doomed := &dying{Store: store, after: after, crash: crash}
	doomed.callsLeft.Store(int64(call))
	err := upgrade(ctx, doomed, job)
	require.Equal(t, err != nil, ctx.Err() != nil, "call %d: %v", call, err)
	require.Equal(t, want, everyRow(t, store), "after a crash at call %d", call)

	require.NoError(t, upgrade(t.Context(), store, job))
	require.Equal(t, want, everyRow(t, store), "after a crash at call %d and another run", call)
	for name, e := range requireOnlyNeededBlobs(t, store).Entries {
		require.Empty(t, e.Unsorted, name)
	}
	return err != nil
}

// withLog returns an entry whose log is one segment, and a checkpoint that can read it.
func withLog(t *testing.T, layout Layout, data []byte) (*Checkpoint, *Entry) {
	c := New(state.Memory(), job, quiet)
	c.beginRun(1)
	ref, err := c.segments.Upload(t.Context(), data)
	require.NoError(t, err)
	return c, &Entry{Layout: layout, Unsorted: []LogSegment{{Ref: ref}}}
}

// longFrame returns a segment of one frame, which spans blobs. One of its values is larger than a piece.
func longFrame(write func(frame *codec.Writer, i int, value string)) (data []byte, values []string) {
	var frame, log codec.Writer
	for i := range 3000 {
		values = append(values, fmt.Sprint(i, strings.Repeat("-", cmp.Or(i%1000, 3*pieceBytes))))
		write(&frame, i, values[i])
	}
	log.Int(7)
	log.Blob(frame.Bytes)
	return log.Bytes, values
}

func TestALongFrameIsReadInPieces(t *testing.T) {
	text := codec.Schema{"": "string"}
	record := func(frame *codec.Writer, _ int, value string) { frame.Text(value) }
	for kind, write := range map[Kind]func(*codec.Writer, int, string){
		KeyedState: func(frame *codec.Writer, i int, value string) {
			frame.Text(fmt.Sprint(i))
			frame.Uint(1)
			frame.Text(value)
		},
		KeyedWindow:  func(frame *codec.Writer, i int, value string) { frame.Text(fmt.Sprint(i)); frame.Text(value) },
		RecordWindow: record,
		Source:       record,
	} {
		data, want := longFrame(write)
		c, e := withLog(t, Layout{Kind: kind, Key: text, Value: text}, data)
		var got []string
		largest := 0
		require.NoError(t, c.readLog(t.Context(), e, func(row *sst.Row) error {
			largest = max(largest, len(row.Value))
			for r := (codec.Reader{Bytes: row.Value}); r.More(); {
				got = append(got, string(r.Blob()))
			}
			return nil
		}))
		require.Equal(t, want, got, kind)
		assert.Equal(t, kind == Source, largest > state.MaxBlob, "only a frame of a write-ahead log stays whole, and this is a %s", kind)
	}
}

func TestALogIsCopiedABlobAtATime(t *testing.T) {
	data, _ := longFrame(func(frame *codec.Writer, _ int, value string) { frame.Text(value) })
	c, e := withLog(t, Layout{}, data)
	to, err := OpenEditor(t.Context(), state.Dir(t.TempDir()), job, quiet)
	require.NoError(t, err)
	ref := e.Unsorted[0].Ref
	copied, err := to.copyLog(t.Context(), &Editor{Checkpoint: c}, ref)
	require.NoError(t, err)
	back, err := to.segments.Download(t.Context(), copied)
	require.NoError(t, err)
	assert.Equal(t, segment.Checksum(data), segment.Checksum(back))

	ref.Checksum++
	_, err = to.copyLog(t.Context(), &Editor{Checkpoint: c}, ref)
	assert.ErrorContains(t, err, "fails its checksum")
}
