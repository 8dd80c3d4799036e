package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/terminal"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/stream"
)

// ErrLate is the cause in the dead letter of a record that event time set aside.
var ErrLate = errors.New("it is later than -lateness allows, or its time is before 1970 or in the future")

// WaitingFlags adds -lateness, -idle and -follow-clock. Call it before [Parse].
func WaitingFlags() *stream.Waiting {
	var waiting stream.Waiting
	flag.DurationVar(&waiting.Lateness, "lateness", 5*time.Second, "how far out of order a record may be")
	flag.DurationVar(&waiting.Idle, "idle", 10*time.Second, "how long a silent partition holds event time back; negative is for ever")
	flag.BoolVar(&waiting.FollowClock, "follow-clock", false, "let event time go on with the clock once every partition is idle")
	return &waiting
}

// LinesOnKafkaTime is [App.Lines] on the time of Kafka's timestamps.
func (a *App) LinesOnKafkaTime(job *stream.Job, waiting stream.Waiting) stream.Stream[string] {
	address, isKafka := strings.CutPrefix(a.source, "kafka://")
	if !isKafka {
		a.Exit(errors.New("-event-time uses Kafka's timestamps, so it needs -source kafka://host:port/topic"))
	}
	config, err := kafkaConfig(address, a.encoding)
	if err != nil {
		a.Exit(err)
	}
	timely, late := job.Read("lines", kafka.Read(config, kafka.Whole)).EventTime("time", kafka.Time, waiting)
	Report(late.Map(func(r kafka.Record) string { return DeadLetter(kafka.Value(r), ErrLate) }))
	return timely.Map(kafka.Value)
}

// DeadLetter says, in one line that is safe on a terminal, why a line was set aside.
func DeadLetter(line string, cause error) string {
	return terminal.Escape(fmt.Sprintf("dead letter: %v: %s", cause, line))
}

// Report writes dead deadLetters to standard error.
func Report(deadLetters stream.Stream[string]) {
	deadLetters.ForEachBatch(func(_ context.Context, batch stream.Batch[string]) error {
		if len(batch.Records) == 0 {
			return nil
		}
		_, err := fmt.Fprintln(os.Stderr, strings.Join(batch.Records, "\n"))
		return stream.Permanent(err)
	})
}
