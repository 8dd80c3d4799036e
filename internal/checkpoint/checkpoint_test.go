package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/state"
)

const job = "job"

var (
	quiet  = slog.New(slog.DiscardHandler)
	claims = Claims{Layouts: map[string]Layout{"log": {Kind: KeyedState}}}
)

func acquire(t *testing.T, store state.Store) *Checkpoint {
	t.Helper()
	c, err := Open(t.Context(), store, job, quiet)
	require.NoError(t, err)
	require.NoError(t, c.Acquire(t.Context(), t.Context(), claims, 0))
	require.NoError(t, c.Adopt(t.Context(), claims))
	t.Cleanup(c.Close)
	return c
}

func commit(ctx context.Context, c *Checkpoint, change Change) error {
	if err := c.Intend(ctx, Intent{Stamp: Stamp{ID: c.manifest.Last.ID + 1}}, nil); err != nil {
		return err
	}
	return c.Commit(ctx, map[string]Change{"log": change}, Position{})
}

func frame(tag int64, data string) Change { return Change{Frames: []Frame{{tag, []byte(data)}}} }

func readAll(ctx context.Context, store state.Store) (frames []string, err error) {
	c, err := Open(ctx, store, job, quiet)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	err = c.Read(ctx, "log", func(f Frame) error {
		frames = append(frames, string(f.Data))
		return nil
	})
	return frames, err
}

// verify returns the first damage in a store's checkpoint.
func verify(ctx context.Context, store state.Store) error {
	c, err := Open(ctx, store, job, quiet)
	if err == nil {
		c.Verify(ctx, &c.manifest, Checked{}, func(_ string, damage error) { err = cmp.Or(err, damage) })
	}
	return err
}

func requireFrames(t *testing.T, store state.Store, want ...string) {
	t.Helper()
	frames, err := readAll(t.Context(), store)
	require.NoError(t, err)
	require.Equal(t, want, frames)
}

func blobs(t *testing.T, store state.Store) []string {
	names, err := store.List(t.Context(), job)
	require.NoError(t, err)
	return slices.DeleteFunc(names, func(name string) bool { return name == started })
}

func TestFramesComeBackInOrderUntilTheyExpire(t *testing.T) {
	store := state.Memory()
	c := acquire(t, store)
	var want []string
	for tag := int64(1); tag <= 1000; tag++ {
		change := frame(tag, fmt.Sprint(tag))
		change.Expired = tag - 600
		require.NoError(t, commit(t.Context(), c, change))
		want = append(want, fmt.Sprint(tag))
	}
	requireFrames(t, store, want[400:]...)
	assert.Less(t, len(blobs(t, store)), 32)
}

func TestAFrameThatSpansBlobsComesBack(t *testing.T) {
	store := state.Memory()
	c := acquire(t, store)
	large := string(bytes.Repeat([]byte("0123456789"), state.MaxBlob/4))
	for _, change := range []Change{frame(1, "before"), frame(2, large), frame(3, "after")} {
		require.NoError(t, commit(t.Context(), c, change))
	}
	requireFrames(t, store, "before", large, "after")
	assert.Len(t, blobs(t, store), 1+3+1)
}

func TestANewOwnerFencesTheOldAndSweepsItsLeavings(t *testing.T) {
	store := state.Memory()
	old := acquire(t, store)
	require.NoError(t, commit(t.Context(), old, frame(1, "kept")))
	require.NoError(t, old.Intend(t.Context(), Intent{}, nil))
	acquire(t, store)
	require.ErrorIs(t, old.Commit(t.Context(), map[string]Change{"log": frame(1, "late")}, Position{}), ErrDeposed)
	require.Len(t, blobs(t, store), 2)

	acquire(t, store)
	assert.Len(t, blobs(t, store), 1)
	requireFrames(t, store, "kept")
}

// A forgetful store applies each swap but loses the reply.
type forgetful struct{ state.Store }

func (s forgetful) Swap(ctx context.Context, job string, swap state.Swap) error {
	if err := s.Store.Swap(ctx, job, swap); err != nil {
		return err
	}
	return assert.AnError
}

func TestASwapWhoseReplyIsLostCountsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := state.Memory()
		c := acquire(t, store)
		c.store = forgetful{store}
		require.NoError(t, commit(t.Context(), c, frame(1, "once")))
		requireFrames(t, store, "once")
	})
}

// A doctored store changes what is read of its head or its blobs.
type doctored struct {
	state.Store
	head, blob func([]byte) ([]byte, error)
}

func (s doctored) Head(ctx context.Context, job string) ([]byte, error) {
	data, err := s.Store.Head(ctx, job)
	if s.head != nil {
		return s.head(data)
	}
	return data, err
}

func (s doctored) Get(ctx context.Context, job, name string) ([]byte, error) {
	data, err := s.Store.Get(ctx, job, name)
	if s.blob != nil && err == nil {
		return s.blob(data)
	}
	return data, err
}

func TestDamageIsNeverTakenForAFreshStart(t *testing.T) {
	store := state.Memory()
	require.NoError(t, commit(t.Context(), acquire(t, store), frame(1, "some state")))
	missing := func([]byte) ([]byte, error) { return nil, state.ErrNotFound }
	empty := func([]byte) ([]byte, error) { return []byte{}, nil }
	flipped := func(data []byte) ([]byte, error) { data[10] ^= 1; return data, nil }
	for want, damaged := range map[string]doctored{
		"blobs but no manifest":       {store, missing, nil},
		"manifest is cut short":       {store, empty, nil},
		"manifest fails its checksum": {store, flipped, nil},
		"-0 is missing":               {store, nil, missing},
		"has 0 bytes, not ":           {store, nil, empty},
		"-1 fails its checksum":       {store, nil, flipped},
	} {
		_, err := readAll(t.Context(), damaged)
		require.ErrorIs(t, err, ErrCorrupt)
		assert.ErrorContains(t, err, want)
	}
}

func TestVerifyNoticesDamageToAnyByte(t *testing.T) {
	store := state.Memory()
	c := acquire(t, store)
	require.NoError(t, commit(t.Context(), c, frame(1, "\x05state")))
	require.NoError(t, verify(t.Context(), store))
	for i := range c.Manifest().Entries["log"].Bytes() {
		flipped := func(data []byte) ([]byte, error) { data[i] ^= 1; return data, nil }
		require.ErrorIs(t, verify(t.Context(), doctored{store, nil, flipped}), ErrCorrupt, "byte %d", i)
	}
}

func TestVerifyReadsAFileThatIsSharedOnce(t *testing.T) {
	store, reads := state.Memory(), 0
	require.NoError(t, commit(t.Context(), acquire(t, store), frame(1, "\x05state")))
	c, err := Open(t.Context(), doctored{store, nil, func(data []byte) ([]byte, error) { reads++; return data, nil }}, job, quiet)
	require.NoError(t, err)
	checked := Checked{}
	for range 2 {
		c.Verify(t.Context(), &c.manifest, checked, func(_ string, damage error) { require.NoError(t, damage) })
	}
	assert.Equal(t, 1, reads)
}

func TestAStandbyPollsADistantStoreLessOften(t *testing.T) {
	const lease = time.Minute
	for latency, readsASecond := range map[time.Duration]int{0: 20, 4 * time.Millisecond: 10, 20 * time.Millisecond: 4} {
		synctest.Test(t, func(t *testing.T) {
			store, ctx, reads := state.Memory(), t.Context(), 0
			owner := New(store, job, quiet)
			require.NoError(t, owner.Seize(ctx, lease))
			standby, err := Open(ctx, doctored{store, func(head []byte) ([]byte, error) {
				reads++
				time.Sleep(latency) // The clock is the test's own.
				return head, nil
			}, nil}, job, quiet)
			require.NoError(t, err)
			time.AfterFunc(10*time.Second, func() { assert.NoError(t, owner.Release(ctx)) })
			require.NoError(t, standby.Acquire(ctx, ctx, claims, lease))
			assert.InDelta(t, 10*readsASecond, reads, 4)
		})
	}
}

func TestALostManifestIsNoticedEvenWithNoState(t *testing.T) {
	store := state.Memory()
	acquire(t, store)
	_, err := readAll(t.Context(), doctored{Store: store, head: func([]byte) ([]byte, error) { return nil, state.ErrNotFound }})
	assert.ErrorIs(t, err, ErrCorrupt)
}

func TestANewerFormatIsRefused(t *testing.T) {
	head := append([]byte(magic), Version+1, 0xff)
	_, err := decodeManifest(binary.LittleEndian.AppendUint32(head, segment.Checksum(head)))
	assert.ErrorContains(t, err, fmt.Sprintf("format version %d", Version+1))
}
