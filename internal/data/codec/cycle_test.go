package codec_test

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/erased"
)

type (
	link struct {
		N          int
		Next, Prev *link
	}
	nest  []nest
	index struct{ Pages map[string]index }
)

func codecOf[T any](t *testing.T) *codec.Codec[T] {
	t.Helper()
	c, err := codec.For[T]()
	require.NoError(t, err)
	return c
}

func writeError[T any](t *testing.T, v T) error {
	var w codec.Writer
	codecOf[T](t).Write(&w, v)
	return w.Err
}

func list(n int) (first *link) {
	for i := range n {
		first = &link{N: i, Next: first}
	}
	return first
}

func TestACloneKeepsItsCycles(t *testing.T) {
	a, b := &link{N: 1}, &link{N: 2}
	a.Next, a.Prev, b.Next, b.Prev = b, b, a, a
	ring := codecOf[*link](t).Clone(a)
	a.N, b.N = 0, 0
	assert.Equal(t, []int{1, 2}, []int{ring.N, ring.Next.N})
	assert.True(t, ring.Next.Next == ring && ring.Prev == ring.Next)

	inner := nest{nil}
	inner[0] = inner
	nested := codecOf[nest](t).Clone(inner)
	assert.True(t, &nested[0][0] == &nested[0] && &nested[0] != &inner[0])

	book := index{map[string]index{}}
	book.Pages["self"] = book
	books := []index{book}
	codecOf[index](t).Untyped.Detach(erased.Of(books))
	books[0].Pages["new"] = index{}
	assert.Equal(t, []int{1, 2}, []int{len(book.Pages), len(books[0].Pages["self"].Pages)})
}

func TestACloneOfALongListNeedsNoStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	original, n := list(50_000), 0
	for l := codecOf[*link](t).Clone(original); l != nil; l, original, n = l.Next, original.Next, n+1 {
		require.True(t, l != original && l.N == original.N)
	}
	assert.Equal(t, 50_000, n)
}

func TestACycleFailsWhenWritten(t *testing.T) {
	ring, inner, book := &link{}, nest{nil}, index{map[string]index{}}
	ring.Next, ring.Prev, inner[0], book.Pages["self"] = ring, ring, inner, book
	assert.ErrorContains(t, writeError(t, ring), "a *codec_test.link refers back to itself")
	assert.ErrorContains(t, writeError(t, inner), "refers back to itself")
	assert.ErrorContains(t, writeError(t, book), "refers back to itself")
}

func TestAListIsWrittenOnlyIfItCanBeReadBack(t *testing.T) {
	const longest = 1<<17 - 1
	c := codecOf[*link](t)
	var w codec.Writer
	c.Write(&w, list(longest))
	require.NoError(t, w.Err)
	r, n := codec.Reader{Bytes: w.Bytes}, 0
	for l := c.Read(&r); l != nil; l = l.Next {
		n++
	}
	require.NoError(t, r.Err)
	assert.Equal(t, longest, n)
	assert.ErrorContains(t, writeError(t, list(longest+2)), "use a slice")
}
