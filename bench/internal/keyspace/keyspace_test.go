package keyspace

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const records = 200_000

func countKeys(s Space) map[string]int {
	counts := map[string]int{}
	for i := range records {
		counts[keyOf(s, s.Number(i))]++
	}
	return counts
}

func keyOf(s Space, number int) string { return string(s.AppendKey(nil, number)) }

func TestUniformKeysRepeatAsChanceHasIt(t *testing.T) {
	s := Space{Uniform, records}
	assert.InEpsilon(t, 0.632*records, len(countKeys(s)), 0.01)
	assert.Regexp(t, `^[0-9a-f]{16}$`, keyOf(s, 0))
}

func TestZipfWeighsAKeyByItsRank(t *testing.T) {
	s := Space{Zipf, 100}
	counts := countKeys(s)
	assert.Len(t, counts, s.Keys)
	for _, rank := range []int{2, 3, 7, 15} {
		assert.InEpsilon(t, counts[keyOf(s, 0)], rank*counts[keyOf(s, rank-1)], 0.06, "rank %d", rank)
	}
}

func TestOneIDInTenIsARepeat(t *testing.T) {
	s := Space{Draw: IDs}
	assert.InEpsilon(t, 0.9*records, len(countKeys(s)), 0.01)
	assert.Regexp(t, `^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`, keyOf(s, 0))
}
