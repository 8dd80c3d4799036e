package stream

import (
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/batch"
)

// GroupByKey gives each key of a batch with all its values, in order. Where a
// ReduceByKey or CombineByKey would do, it is faster and keeps far less.
func (s Keyed[K, V]) GroupByKey() Stream[Pair[K, []V]] {
	return streamOf[Pair[K, []V]](batch.GroupByKey(s.pairs(), flow.NewSite("GroupByKey")).Node)
}
