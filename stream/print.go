package stream

import (
	"context"
	"fmt"
	"os"

	"github.com/weirstream/weir/internal/terminal"
)

// Print writes the time and the first n records of each batch to standard
// output. Control characters are shown as escapes.
func (s Stream[T]) Print(n int) {
	site := newSite("Print")
	if n < 0 {
		s.node.job.report(site, fmt.Errorf("n is %d; it must not be negative", n))
	}
	write(toLeader(s.node, site), site, func(_ context.Context, batch Batch[T]) error {
		text := fmt.Appendln(nil, terminal.Heading(batch.ID, batch.Time))
		for _, record := range batch.Records[:min(n, len(batch.Records))] {
			text = fmt.Appendln(text, terminal.Escape(terminal.Sprint(record)))
		}
		if more := len(batch.Records) - n; more > 0 {
			text = fmt.Appendf(text, "... and %d more\n", more)
		}
		_, err := os.Stdout.Write(text)
		return Permanent(err)
	})
}

// String returns the pair as Spark prints it: (key,value).
func (p Pair[K, V]) String() string {
	return "(" + terminal.Sprint(p.Key) + "," + terminal.Sprint(p.Value) + ")"
}
