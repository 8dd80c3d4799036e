package lsm_test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/internal/shard"
)

type hashes = shard.Hashes

// A row is an [sst.Row] that can be kept and compared.
type row struct {
	tag                  int64
	key, sub, value      string
	touched, timer, wake int64
}

func copyOf(r *sst.Row) row {
	return row{r.Tag, string(r.Key), string(r.Sub), string(r.Value), r.Touched, r.Timer, r.Wake}
}

func (r row) plain() *sst.Row {
	return &sst.Row{Tag: r.tag, Key: []byte(r.key), Sub: []byte(r.sub), Value: []byte(r.value), Touched: r.touched, Timer: r.timer, Wake: r.wake}
}

func (r row) position() sst.Position {
	return sst.Position{Tag: r.tag, Hash: shard.Hash([]byte(r.key))}
}

func (r row) String() string {
	return fmt.Sprintf("{tag %d, key %.20q, sub %.20q, value %.20q, times %d %d %d}", r.tag, r.key, r.sub, r.value, r.touched, r.timer, r.wake)
}

// isLive states the rule again, so that the model does not depend on the code under test.
func (r row) isLive(horizon int64) bool {
	switch {
	case r.value == "" && r.timer == 0:
		return false
	case r.tag != 0:
		return r.tag > horizon
	}
	return r.wake != 0 || r.touched == 0 || r.touched > horizon
}

func bufferOf(rows ...row) *sst.Buffer {
	var b sst.Buffer
	for _, r := range rows {
		b.Add(r.plain())
	}
	return &b
}

// byKey sorts rows by position and key, and keeps the order of each key's rows.
func byKey(rows []row) []row {
	type placed struct {
		sst.Position
		index int
	}
	order := make([]placed, len(rows))
	for i, r := range rows {
		order[i] = placed{r.position(), i}
	}
	slices.SortFunc(order, func(a, b placed) int {
		if a.Position != b.Position {
			return cmp.Or(cmp.Compare(a.Tag, b.Tag), cmp.Compare(a.Hash, b.Hash))
		}
		return cmp.Or(strings.Compare(rows[a.index].key, rows[b.index].key), a.index-b.index)
	})
	sorted := make([]row, len(rows))
	for i, p := range order {
		sorted[i] = rows[p.index]
	}
	return sorted
}

// requireRows shows only the first difference, since rows are many and long.
func requireRows(t testing.TB, want, got []row, what string) {
	t.Helper()
	for i := range max(len(want), len(got)) {
		if i >= len(want) || i >= len(got) || want[i] != got[i] {
			require.Failf(t, "the rows differ", "%s: row %d should be %v of %d, but is %v of %d",
				what, i, want[i:min(i+1, len(want))], len(want), got[i:min(i+1, len(got))], len(got))
		}
	}
}

// numbered returns copies of a row, whose keys are n numbers from a first one on.
func numbered(first, n int, like row) []row {
	rows := make([]row, n)
	for i := range rows {
		rows[i], rows[i].key = like, fmt.Sprint(first+i)
	}
	return rows
}

func keysOf(rows []row) (keys []string) {
	for _, r := range rows {
		keys = append(keys, r.key)
	}
	return keys
}

func padded(text string, bytes int) string {
	return text + strings.Repeat(".", max(bytes-len(text), 0))
}

// keyWithHash adds the four bytes that give a prefix some hash, by running the CRC backwards.
func keyWithHash(prefix string, hash uint32) string {
	const inverse = 0x0e8b2f51 // This undoes the multiplication in [shard.Hash].
	register := ^(hash * inverse)
	for range 32 {
		if register>>31 == 1 {
			register = (register^crc32.Castagnoli)<<1 | 1
		} else {
			register <<= 1
		}
	}
	register ^= ^crc32.Checksum([]byte(prefix), crc32.MakeTable(crc32.Castagnoli))
	key := binary.LittleEndian.AppendUint32([]byte(prefix), register)
	if shard.Hash(key) != hash {
		panic("the hash function has changed")
	}
	return string(key)
}
