package monitor

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/stream"
)

// A partition is a [stream.PartitionStatus] with names for JSON.
type partition struct {
	Source    string    `json:"source"`
	Name      string    `json:"name"`
	Committed int64     `json:"committed"`
	Position  int64     `json:"position"`
	End       int64     `json:"end"`
	Lag       int64     `json:"lag"`
	Mark      time.Time `json:"mark,omitzero"`
	Holds     bool      `json:"holds,omitzero"`
}

type partitionList struct {
	Total int `json:"total"`
	// Holder is the partition that the watermark waits for, listed or not.
	Holder partition   `json:"holder,omitzero"`
	Rows   []partition `json:"rows"`
}

// listPartitions lists up to limit of those whose names contain filter, most lag first.
func listPartitions(all []stream.PartitionStatus, filter string, limit int) partitionList {
	list := partitionList{Total: len(all), Rows: []partition{}}
	for _, p := range all {
		if p.Holds {
			list.Holder = partition(p)
		}
		if strings.Contains(p.Name, filter) {
			list.Rows = append(list.Rows, partition(p))
		}
	}
	slices.SortStableFunc(list.Rows, func(a, b partition) int { return cmp.Compare(b.Lag, a.Lag) })
	list.Rows = first(limit, list.Rows)
	return list
}
