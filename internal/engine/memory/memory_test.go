package memory_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/internal/engine/memory"
)

func TestShardsShareTheirJobsLimit(t *testing.T) {
	first, second, other := memory.Open("job", 100), memory.Open("job", 100), memory.Open("other", 100)
	defer first.Close()
	defer other.Close()
	assert.Equal(t, 100, other.Allowance(100))
	assert.Equal(t, 100, first.Allowance(90), "the second holds nothing")
	assert.Equal(t, 50, second.Allowance(30), "each is owed half")
	assert.Equal(t, 70, first.Allowance(90))
	second.Close()
	assert.Equal(t, 100, first.Allowance(90))
}

func TestJobsShareTheDefaults(t *testing.T) {
	first, second := memory.Open("one", 0), memory.Open("two", 0)
	defer first.Close()
	defer second.Close()
	first.Allowance(10)
	assert.Equal(t, memory.DefaultLimit()-10, second.Allowance(0))
	assert.Equal(t, min(256<<20, memory.Total()/64), memory.DefaultBudget())
}
