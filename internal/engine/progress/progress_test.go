package progress_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/progress"
)

func span(from, until int64) checkpoint.Range {
	return checkpoint.Range{Partition: "a", From: checkpoint.Position{Offset: from}, Until: checkpoint.Position{Offset: until}}
}

func TestABacklogEndsWhereThePartitionFirstEnded(t *testing.T) {
	s := progress.NewSource(false)
	s.Start(map[string]checkpoint.Position{"a": {Offset: 5}})
	s.Ends(nil)
	assert.True(t, s.HasBacklog(), "the source is still connecting")
	s.Ends(map[string]int64{"a": 10})
	s.Read(span(5, 9))
	s.Ends(map[string]int64{"a": 50})
	assert.True(t, s.HasBacklog())
	s.Read(span(9, 10))
	assert.False(t, s.HasBacklog())

	s.Commit([]checkpoint.Range{span(5, 9)})
	assert.Equal(t, map[string]progress.Offsets{"a": {Committed: 9, Position: 10, End: 50, FirstEnd: 10, Reports: 2}}, s.Snapshot())
	read, lag := s.Totals()
	assert.Equal(t, [2]int64{5, 40}, [2]int64{read, lag})
}

func TestASourceWithNoPartitionsIsWaitedForUnlessOtherShardsHaveThem(t *testing.T) {
	for shared, want := range map[bool]int{false: 1, true: 0} {
		s := progress.NewSource(shared)
		assert.Len(t, s.Snapshot(), 1)
		s.Read(span(0, 1))
		s.Ends(map[string]int64{"a": progress.Gone})
		assert.Len(t, s.Snapshot(), want)
		assert.NotContains(t, s.Snapshot(), "a")
	}
}
