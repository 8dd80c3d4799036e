package monitor

import (
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/weirstream/weir/stream"
)

// An overview is all that the page shows, apart from published results. Durations are in seconds.
type overview struct {
	Job          string           `json:"job"`
	Now          time.Time        `json:"now"`
	Interval     float64          `json:"interval"`
	Condition    stream.Condition `json:"condition"`
	Done         float64          `json:"done"`
	Left         float64          `json:"left"`
	BlockedOn    string           `json:"blockedOn,omitzero"`
	BlockedSince time.Time        `json:"blockedSince,omitzero"`
	Error        string           `json:"error,omitzero"`
	Watermark    time.Time        `json:"watermark,omitzero"`
	Lag          int64            `json:"lag"`
	tally
	Members    []member      `json:"members,omitempty"`
	Partitions partitionList `json:"partitions"`
	Recent     []batch       `json:"recent,omitempty"`
	History    []point       `json:"history,omitempty"`
	Published  []string      `json:"published,omitempty"`
}

func (m *Monitor) serveStatus(w http.ResponseWriter, r *http.Request) {
	s := m.job.Status()
	totals := m.recorder.tallyAt(s)
	recent, history := m.recorder.past(s)
	writeJSON(w, overview{
		Job: s.Job, Now: time.Now(), Interval: s.Interval.Seconds(),
		Condition: s.Condition, Done: s.Done, Left: s.Left.Seconds(),
		BlockedOn: s.BlockedOn, BlockedSince: s.BlockedSince, Error: redact(s.Err),
		Watermark: s.Watermark, Lag: totalLag(s), tally: totals, Members: membersOf(s),
		Partitions: listPartitions(s.Partitions, r.FormValue("partition"), limitOf(r)),
		Recent:     newestFirst(recent), History: history, Published: slices.Sorted(maps.Keys(totals.published)),
	})
}

const rangesShown = 8

type batch struct {
	ID      int64      `json:"id"`
	Time    time.Time  `json:"time"`
	Records int        `json:"records"`
	Phases  phaseTimes `json:"phases"`
	// Ranges holds the first few of the batch's ranges, and RangeCount says how many there are.
	Ranges     []offsetRange `json:"ranges,omitempty"`
	RangeCount int           `json:"rangeCount"`
}

type offsetRange struct {
	Source    string `json:"source"`
	Partition string `json:"partition"`
	From      int64  `json:"from"`
	Until     int64  `json:"until"`
}

func newestFirst(reports []stream.Report) (batches []batch) {
	for _, r := range slices.Backward(reports) {
		batches = append(batches, batchOf(r))
	}
	return batches
}

func batchOf(r stream.Report) batch {
	b := batch{ID: r.ID, Time: r.Time, Records: r.Records, Phases: timesOf(r)}
	for _, source := range slices.Sorted(maps.Keys(r.Ranges)) {
		b.RangeCount += len(r.Ranges[source])
		for _, read := range first(rangesShown-len(b.Ranges), r.Ranges[source]) {
			b.Ranges = append(b.Ranges, offsetRange{source, read.Partition, read.From.Offset, read.Until.Offset})
		}
	}
	return b
}
