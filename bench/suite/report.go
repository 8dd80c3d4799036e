package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// A report is all that a run found.
type report struct {
	Started time.Time `json:"started"`
	Scale   float64   `json:"scale"`
	Machine machine   `json:"machine"`
	Tables  []table   `json:"workloads"`
}

// A table is the results of one workload.
type table struct {
	Workload string    `json:"workload"`
	Unit     string    `json:"unit,omitzero"` // of rates; a table of latencies has none
	Entries  []entry   `json:"contestants"`
	Verdicts []verdict `json:"targets,omitzero"`
}

// An entry is one contestant's rates, latencies or error.
type entry struct {
	Contestant string  `json:"name"`
	Error      string  `json:"error,omitzero"`
	Note       string  `json:"note,omitzero"`
	PeakMiB    float64 `json:"peak_rss_mib,omitzero"`
	Disk       traffic `json:"disk,omitzero"` // with large state
	// Lead is how many times as fast Weir is, by median rate or by p99.
	Lead float64 `json:"weir_ratio,omitzero"`

	Records int       `json:"input_records,omitzero"`
	Rates   []float64 `json:"rates,omitzero"` // a second
	Median  float64   `json:"median,omitzero"`
	Min     float64   `json:"min,omitzero"`
	Max     float64   `json:"max,omitzero"`

	P50         float64 `json:"p50_ms,omitzero"`
	P99         float64 `json:"p99_ms,omitzero"`
	TicksMade   float64 `json:"ticks_made_percent,omitzero"`
	FallsBehind bool    `json:"falls_behind,omitzero"`         // a tenth of its ticks took over an interval
	FirstCommit float64 `json:"first_commit_seconds,omitzero"` // after a restart
}

func failed(c contestant, err error) entry { return entry{Contestant: c.name, Error: err.Error()} }

// speed is zero for an entry that failed.
func (e entry) speed() float64 { return max(e.Median, inverse(e.P99)) }

func (s *suite) tabulate(ctx context.Context, w workload) table {
	if w.measure == nil {
		w.measure = (*suite).measureRates
	}
	t := table{Workload: w.name, Unit: w.unit, Entries: w.measure(s, ctx, w)}
	for i, e := range t.Entries {
		t.Entries[i].Lead = find(t.Entries, weir).speed() * inverse(e.speed())
	}
	for _, target := range w.targets {
		t.Verdicts = append(t.Verdicts, target.judge(t.Entries))
	}
	return t
}

func (r report) save(folder string) error {
	text, jsonErr := json.MarshalIndent(r, "", "  ")
	chart, chartErr := r.chart()
	return errors.Join(jsonErr, chartErr,
		os.WriteFile(filepath.Join(folder, "results.json"), append(text, '\n'), 0o644),
		os.WriteFile(filepath.Join(folder, "results.svg"), chart, 0o644))
}

// failures names the contestants that failed. A missed target is no failure.
func (r report) failures() error {
	var errs []error
	for _, t := range r.Tables {
		for _, e := range t.Entries {
			if e.Error != "" {
				errs = append(errs, fmt.Errorf("%s failed at %s", e.Contestant, t.Workload))
			}
		}
	}
	return errors.Join(errs...)
}
