package checkpoint

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/state"
)

// neededBlobs returns a store's manifest, and the blobs that it and its savepoints refer to.
func neededBlobs(t *testing.T, store state.Store) (Manifest, []string) {
	c, err := Open(t.Context(), store, job, quiet)
	require.NoError(t, err)
	needed := c.manifest.Segments()
	for _, p := range c.manifest.Savepoints {
		saved, err := c.Saved(t.Context(), p)
		require.NoError(t, err)
		maps.Copy(needed, saved.Segments())
	}
	return c.manifest, segmentSet(needed).blobs()
}

func requireOnlyNeededBlobs(t *testing.T, store state.Store) Manifest {
	t.Helper()
	m, needed := neededBlobs(t, store)
	require.Empty(t, difference(needed, blobs(t, store)), "these were freed")
	require.Empty(t, difference(blobs(t, store), needed), "these have leaked")
	return m
}

// A watched store checks that no swap frees a blob that its head needs.
type watched struct {
	state.Store
	t *testing.T
}

func (s watched) Swap(ctx context.Context, job string, swap state.Swap) error {
	err := s.Store.Swap(ctx, job, swap)
	_, needed := neededBlobs(s.t, s.Store)
	require.Empty(s.t, difference(needed, blobs(s.t, s.Store)))
	return err
}

// A churn is a job of two operators, whose small files share segments. Its files are small enough
// for some merges to run in the background.
type churn struct {
	*testing.T
	*rand.Rand
	store state.Store
	now   time.Time
	want  map[string]map[string]string // by entry and key
}

var churnHistory = History{Count: 3, Span: 30 * time.Second}

// start begins a run whose code stores values of some type, and migrates those of any other.
func (j *churn) start(valueType string) *Checkpoint {
	c := New(watched{j.store, j.T}, job, quiet)
	c.SetLocal(Local{Indexes: sst.NewBudget(1 << 20), FileBytes: 32 << 10, Workers: 1})
	require.NoError(j, c.Seize(j.Context(), 0))
	requireOnlyNeededBlobs(j.T, j.store)
	claims := Claims{Layouts: map[string]Layout{}}
	for name := range j.want {
		claims.Layouts[name] = Layout{Kind: KeyedState, Value: map[string]string{"": valueType}}
		if old := c.manifest.Entries[name]; old != nil && old.Layout.Value[""] != valueType {
			claims.Migrations = append(claims.Migrations, Migration{Name: name, Value: old.Layout.Value, Rewrite: keepRow})
		}
	}
	require.NoError(j, c.SavepointAtStart(j.Context(), churnHistory, j.now))
	require.NoError(j, c.Adopt(j.Context(), claims))
	return c
}

func (j *churn) batch(c *Checkpoint) {
	j.now = j.now.Add(time.Second)
	require.NoError(j, c.SavepointIfDue(j.Context(), churnHistory, j.now))
	require.NoError(j, c.Intend(j.Context(), Intent{}, nil))
	for _, name := range []string{"a", "b"} {
		rows := c.Tree(name).NewBuilder()
		for range j.IntN(1 << j.IntN(9)) {
			key, value := fmt.Sprint(j.IntN(1000)), strings.Repeat(fmt.Sprint(j.IntN(10)), 400*j.IntN(4))
			j.want[name][key] = value
			require.NoError(j, rows.Add(j.Context(), &sst.Row{Key: []byte(key), Value: []byte(value)}))
		}
		require.NoError(j, rows.Flush(j.Context()))
		maps.DeleteFunc(j.want[name], func(_, value string) bool { return value == "" })
	}
	require.NoError(j, c.Commit(j.Context(), map[string]Change{"a": {}, "b": {}}, Position{}))
}

func (j *churn) requireState(c *Checkpoint) {
	for name, want := range j.want {
		got, view := map[string]string{}, c.Tree(name).View()
		require.NoError(j, view.Scan(j.Context(), sst.Everything, func(row *sst.Row) error {
			got[string(row.Key)] = string(row.Value)
			return nil
		}))
		view.Release()
		require.Equal(j, want, got)
	}
}

func TestNoRunLeaksABlobOrFreesOneThatIsNeeded(t *testing.T) {
	seed := rand.Uint64()
	t.Log("seed", seed)
	j := &churn{T: t, Rand: rand.New(rand.NewPCG(seed, 0)), store: state.Memory(), want: map[string]map[string]string{"a": {}, "b": {}}}
	for run := range 6 {
		c := j.start(fmt.Sprint("type ", run/2))
		j.requireState(c)
		for range 60 {
			j.batch(c)
		}
		c.Close()
		if run%3 > 0 { // Otherwise the next run must free what this one's last merges wrote.
			require.NoError(t, c.publishEdit(t.Context(), Savepoint{}, noEdit))
			requireOnlyNeededBlobs(t, j.store)
		}
	}
}

func TestAViewKeepsItsBlobsUntilItIsReleased(t *testing.T) {
	store := state.Memory()
	c := acquire(t, store)
	require.NoError(t, commit(t.Context(), c, frame(1, "read")))
	view := c.Tree("log").View()
	require.NoError(t, commit(t.Context(), c, Change{Expired: 1}))
	assert.Len(t, blobs(t, store), 1)
	view.Release()
	require.NoError(t, commit(t.Context(), c, Change{}))
	assert.Empty(t, blobs(t, store))
}
