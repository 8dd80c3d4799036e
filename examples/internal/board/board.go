// Package board shows batches of counts, to people and to programs.
package board

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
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
	return jsonLines(w, func(Batch) string { return "" })
}

// WindowJSON is JSON with the start and end of the window in each record.
func WindowJSON(w io.Writer) func(context.Context, Batch) error {
	return jsonLines(w, func(batch Batch) string {
		return fmt.Sprintf(`,"start":%q,"end":%q`, batch.Start.Format(time.RFC3339Nano), batch.Time.Format(time.RFC3339Nano))
	})
}

// jsonLines writes each batch as a line, with the JSON members that shared returns between each
// record's key and value. It builds the text itself, because marshalling a large batch would take
// longer than counting it.
func jsonLines(w io.Writer, shared func(Batch) string) func(context.Context, Batch) error {
	var line []byte
	return func(_ context.Context, batch Batch) error {
		line = fmt.Appendf(line[:0], `{"batch":%d,"time":%q,"records":[`, batch.ID, batch.Time.Format(time.RFC3339Nano))
		between := shared(batch) + `,"value":`
		for _, record := range batch.Records {
			line, _ = jsontext.AppendQuote(append(line, `{"key":`...), record.Key) // invalid UTF-8 becomes U+FFFD
			line = append(strconv.AppendInt(append(line, between...), int64(record.Value), 10), "},"...)
		}
		line = append(bytes.TrimSuffix(line, []byte(",")), "]}\n"...)
		_, err := w.Write(line)
		return stream.Permanent(err)
	}
}
