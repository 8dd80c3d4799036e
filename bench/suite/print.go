package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

func (t table) print(w io.Writer) {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer out.Flush()
	heading, cells := "M "+t.Unit+"/s\tmin to max", rateCells
	if t.Unit == "" {
		heading, cells = "p50 ms\tp99 ms\tticks made", latencyCells
	}
	fmt.Fprintf(out, "\n%s\t%s\tpeak MiB\tWeir is\t\n", t.Workload, heading)
	for _, e := range t.Entries {
		if e.Error == "" {
			fmt.Fprintf(out, "  %s\t%s\t%.0f\t%s\t%s\n", e.Contestant, cells(e), e.PeakMiB, ratio(e.Lead), e.remarks())
		}
	}
	for _, e := range t.Entries {
		if e.Error != "" {
			fmt.Fprintf(out, "  %s FAILED: %s\n", e.Contestant, e.Error)
		}
	}
	for _, v := range t.Verdicts {
		fmt.Fprintf(out, "  target: %v\n", v)
	}
	fmt.Fprintln(out)
}

func rateCells(e entry) string {
	if e.Median == 0 {
		return "-\t-"
	}
	return fmt.Sprintf("%.2f\t%.2f to %.2f", e.Median/1e6, e.Min/1e6, e.Max/1e6)
}

func latencyCells(e entry) string {
	return fmt.Sprintf("%.2f\t%.2f\t%.1f%%", e.P50, e.P99, e.TicksMade)
}

func ratio(x float64) string {
	if x == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2fx", x)
}

func (e entry) remarks() string {
	notes := []string{e.Note}
	if e.Disk != (traffic{}) {
		notes = append(notes, fmt.Sprintf("%.0f MiB read from disk, %.0f written", e.Disk.ReadMiB, e.Disk.WrittenMiB))
	}
	if e.FallsBehind {
		notes = append(notes, "falls behind")
	}
	return joinNotes(notes...)
}

func joinNotes(notes ...string) string {
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; ")
}

func (v verdict) String() string {
	text := v.Subject + " at " + v.Target
	if v.Against != "" {
		text += " of " + v.Against
	}
	if v.Achieved == 0 {
		return text + ": " + v.Status
	}
	return fmt.Sprintf("%s: %.2f, %s", text, v.Achieved, v.Status)
}
