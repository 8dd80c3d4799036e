package table

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type record[K any] struct {
	Key   K   `json:"key"`
	Value int `json:"value"`
}

func TestTableMatchesAMap(t *testing.T) {
	type name string
	type point struct {
		X    int8
		Name string
	}
	text := func(n int) string { return strings.Repeat("\x00", n%3) + strings.Repeat(fmt.Sprint(n/3), n%11) }
	compareWithMap(t, "string", text)
	compareWithMap(t, "named string", func(n int) name { return name(text(n)) })
	compareWithMap(t, "int", func(n int) int { return (n - 100) << 40 })
	compareWithMap(t, "int8", func(n int) int8 { return int8(n) })
	compareWithMap(t, "bool", func(n int) bool { return n%2 == 0 })
	compareWithMap(t, "unit", func(int) struct{} { return struct{}{} })
	compareWithMap(t, "float", func(n int) float64 { return float64(n) / 3 })
	compareWithMap(t, "struct", func(n int) point { return point{int8(n), text(n / 7)} })
}

func compareWithMap[K comparable](t *testing.T, name string, key func(int) K) {
	t.Run(name, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		table, model := New[K, int](nil), map[K]int{}
		for round := range 600 {
			chunk := make([]record[K], random.IntN(300))
			for i := range chunk {
				chunk[i] = record[K]{key(random.IntN(1 + 10*round)), random.IntN(9)}
			}
			switch action := random.IntN(100); {
			case action < 2:
				table.Index.Reset()
				clear(model)
			case action < 35:
				deleteAll(t, table, model, chunk)
			default:
				insertAll(t, table, model, chunk)
			}
			require.Equal(t, len(model), table.Index.Len())
		}
		got := map[K]int{}
		for id := range table.Index.All() {
			got[table.Key(id)] = *table.At(id)
		}
		assert.Equal(t, model, got)
	})
}

func insertAll[K comparable](t *testing.T, table Table[K, int], model map[K]int, chunk []record[K]) {
	for i, id := range table.Index.Insert(KeysOf(chunk)) {
		want, known := model[chunk[i].Key]
		if known != (id > 0) || *table.At(id.Abs()) != want {
			t.Fatalf("key %v has ID %d and value %d; want known %v and value %d", chunk[i].Key, id, *table.At(id.Abs()), known, want)
		}
		*table.At(id.Abs()) += chunk[i].Value
		model[chunk[i].Key] += chunk[i].Value
	}
}

func deleteAll[K comparable](t *testing.T, table Table[K, int], model map[K]int, chunk []record[K]) {
	for i := range chunk {
		id := table.Index.Find(KeysOf(chunk[i : i+1]))[0]
		if _, known := model[chunk[i].Key]; known != (id != 0) {
			t.Fatalf("key %v has ID %d; want known %v", chunk[i].Key, id, known)
		}
		if id != 0 {
			table.Index.Delete(id)
			delete(model, chunk[i].Key)
		}
	}
}

func TestLongKeysWithTheSameCodeStayApart(t *testing.T) {
	table := New[string, int](nil)
	long := []record[string]{{Key: strings.Repeat("a", 20)}}
	id := table.Index.Insert(KeysOf(long))[0].Abs()
	table.Index.spilled.(*spilledKeys[string]).keys[id] = strings.Repeat("b", 20) // as if its hash had collided
	assert.Zero(t, table.Index.Find(KeysOf(long))[0])
	assert.Equal(t, -(id + 1), table.Index.Insert(KeysOf(long))[0])
}

func TestKeysOutliveTheirEntries(t *testing.T) {
	table := New[string, int](nil)
	var kept []string
	for _, key := range []string{"short", strings.Repeat("long", 9), "other"} {
		kept = append(kept, table.Key(table.Index.Insert(KeysOf([]record[string]{{Key: key}}))[0].Abs()))
		table.Index.Reset()
	}
	assert.Equal(t, []string{"short", strings.Repeat("long", 9), "other"}, kept)
}

func TestStripesAreEven(t *testing.T) {
	chunk := make([]record[string], 30000)
	for i := range chunk {
		chunk[i].Key = fmt.Sprintf("%x-%[1]d", i)
	}
	hasher := NewHasher[string]()
	var sizes [3]int
	for _, stripe := range hasher.Stripes(KeysOf(chunk), len(sizes)) {
		sizes[stripe]++
	}
	assert.InDeltaSlice(t, []int{10000, 10000, 10000}, sizes[:], 2500)
}

// The text crosses pages, so every way of meeting the end of one is tried.
func TestAssemblyMatchesItsPortableTwins(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	data := make([]byte, 3*4096)
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	text, table := string(data), New[string, int](nil)
	for length := range maxInline + 2 {
		chunk := make([]record[string], len(text)-length)
		for i := range chunk {
			chunk[i].Key = text[i : i+length]
		}
		n, keys := len(chunk), KeysOf(chunk)
		codes, hashes, wantCodes, wantHashes := make([]code, n), make([]uint64, n), make([]code, n), make([]uint64, n)
		require.Equal(t, length > maxInline, packStringsPortable(wantCodes, wantHashes, keys))
		require.Equal(t, length > maxInline, packStrings(codes, hashes, keys, nil))
		if length > maxInline {
			return
		}
		require.Equal(t, wantCodes, codes)
		require.Equal(t, wantHashes, hashes)

		table.Index.Insert(KeysOf(chunk[:n/2]))
		ids, misses, wantIDs, wantMisses := make([]ID, n), make([]int32, n), make([]ID, n), make([]int32, n)
		wantMisses = wantMisses[:matchHomesPortable(wantIDs, wantMisses, hashes, codes, table.Index.slots, table.Index.entryCodes)]
		require.Equal(t, wantMisses, misses[:matchHomes(ids, misses, hashes, codes, table.Index.slots, table.Index.entryCodes)])
		require.Equal(t, wantIDs, ids)
	}
}
