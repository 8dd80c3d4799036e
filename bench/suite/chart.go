package main

import (
	"bytes"
	"fmt"
	"html/template"
	"strings"
)

const rowHeight, longestBar = 18, 400

var chartTemplate = template.Must(template.New("chart").Parse(
	`<svg xmlns="http://www.w3.org/2000/svg" width="660" height="{{.Height}}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="white"/>
{{- range .Rows}}
<g transform="translate(0 {{.Y}})">
{{- if .Title}}<text x="10" y="12" font-weight="bold">{{.Title}}</text>
{{- else}}<text x="160" y="12" text-anchor="end">{{.Name}}</text>
<rect x="166" width="{{.Width}}" height="15" fill="{{if .Ours}}#1f6feb{{else}}#9aa4af{{end}}"/>
<text x="170" dx="{{.Width}}" y="12">{{.Label}}</text>
{{- end}}</g>
{{- end}}
</svg>
`))

// A chartRow is a title or a bar.
type chartRow struct {
	Title, Name, Label string
	Y, Width           int
	Ours               bool
}

// chart draws each table's bars to a scale of its own.
func (r report) chart() ([]byte, error) {
	var rows []chartRow
	y := 0
	for _, t := range r.Tables {
		y += rowHeight / 2
		for _, row := range t.chartRows() {
			row.Y = y
			y += rowHeight
			rows = append(rows, row)
		}
	}
	var svg bytes.Buffer
	err := chartTemplate.Execute(&svg, map[string]any{"Rows": rows, "Height": y + rowHeight/2})
	return svg.Bytes(), err
}

func (t table) chartRows() []chartRow {
	caption, value := "million "+t.Unit+" a second", func(e entry) float64 { return e.Median / 1e6 }
	if t.Unit == "" {
		caption, value = "p99 in ms, shorter is better", func(e entry) float64 { return e.P99 }
	}
	rows := []chartRow{{Title: t.Workload + ": " + caption}}
	most := 0.0
	for _, e := range t.Entries {
		most = max(most, value(e))
	}
	for _, e := range t.Entries {
		bar := chartRow{Name: e.Contestant, Label: "failed", Ours: strings.HasPrefix(e.Contestant, weir.name)}
		if e.Error == "" {
			if value(e) == 0 {
				continue // It measured only memory.
			}
			bar.Label = fmt.Sprintf("%.2f", value(e))
			bar.Width = int(longestBar * value(e) * inverse(most))
		}
		rows = append(rows, bar)
	}
	return rows
}
