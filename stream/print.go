package stream

import (
	"context"
	"fmt"
	"os"

	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/terminal"
)

// Print writes the time and the first n records of each batch to standard
// output. Control characters are shown as escapes.
func (s Stream[T]) Print(n int) { addPrint(s.in.Node, flow.NewSite("Print"), n) }

func addPrint(in *flow.Node, site *worker.Site, n int) {
	if n < 0 {
		in.Graph.Reportf(site, "n is %d; it must not be negative", n)
	}
	in.ToLeader(site).Write(site, func(_ context.Context, batch flow.Batch) error {
		text, records := fmt.Appendln(nil, terminal.Heading(batch.ID, batch.Time)), batch.Records.Reflect()
		for i := range min(n, records.Len()) {
			text = fmt.Appendln(text, terminal.Escape(terminal.Sprint(records.Index(i).Interface())))
		}
		if more := records.Len() - n; more > 0 {
			text = fmt.Appendf(text, "... and %d more\n", more)
		}
		_, err := os.Stdout.Write(text)
		return Permanent(err)
	})
}

// Discard ends a stream whose records are of no use. Without it, Run would take an
// operator whose result goes nowhere for a mistake.
func (s Stream[T]) Discard() { s.in.Node.Discard(flow.NewSite("Discard")) }
