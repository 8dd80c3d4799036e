// Package board shows batches of counts, to people and to programs.
package board

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/weirstream/weir/internal/terminal"
	"github.com/weirstream/weir/stream"
)

// A Batch is a batch of terms and their counts.
type Batch = stream.Batch[stream.Pair[string, int]]

// widest is the most that one long term can widen its column.
const widest = 40

// Table shows up to limit rows of each batch, in columns that line up on a
// terminal even where characters are two cells wide.
func Table(w io.Writer, limit int) func(context.Context, Batch) error {
	return func(_ context.Context, batch Batch) error {
		rows := batch.Records[:min(limit, len(batch.Records))]
		terms := make([]string, len(rows))
		rankWidth, termWidth, countWidth := len(strconv.Itoa(len(rows))), 0, 0
		for i, row := range rows {
			terms[i] = terminal.Escape(row.Key)
			termWidth = max(termWidth, min(runewidth.StringWidth(terms[i]), widest))
			countWidth = max(countWidth, len(strconv.Itoa(row.Value)))
		}

		text := fmt.Appendln(nil, terminal.Heading(batch.ID, batch.Time))
		for i, row := range rows {
			text = fmt.Appendf(text, "%*d  %s  %*d\n", rankWidth, i+1, runewidth.FillRight(terms[i], termWidth), countWidth, row.Value)
		}
		if len(batch.Records) > limit {
			text = fmt.Appendln(text, "... (-top N or -json shows more)")
		}
		_, err := w.Write(text)
		return stream.Permanent(err)
	}
}

// JSON writes each batch as one line.
func JSON(w io.Writer) func(context.Context, Batch) error {
	type line struct {
		Batch   int64                      `json:"batch"`
		Time    time.Time                  `json:"time"`
		Records []stream.Pair[string, int] `json:"records"`
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return func(_ context.Context, batch Batch) error {
		return stream.Permanent(encoder.Encode(line{batch.ID, batch.Time, batch.Records}))
	}
}
