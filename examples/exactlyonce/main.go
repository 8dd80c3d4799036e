// Exactlyonce counts the words of a Kafka topic into MySQL. Each batch's counts
// and offsets are one transaction, so no crash loses a word or counts it twice.
//
//	go run ./examples/exactlyonce -source kafka://localhost:9092/queries \
//		-checkpoint redis://localhost:6379 -mysql mysql://user:password@localhost:3306/test
package main

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"strings"

	"github.com/weirstream/weir/examples/internal/cli"
	"github.com/weirstream/weir/sink/sqlsink"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/text"
)

// Words are binary, since MySQL's text would take "Go" and "go" for one key.
var schema = []string{
	"CREATE TABLE IF NOT EXISTS t_wordcount (word VARBINARY(255) PRIMARY KEY, total BIGINT) ENGINE=InnoDB",
	"CREATE TABLE IF NOT EXISTS t_offset (topic VARCHAR(249), `partition` INT, groupid VARCHAR(255), `offset` BIGINT," +
		" PRIMARY KEY (topic, `partition`, groupid)) ENGINE=InnoDB COLLATE=utf8mb4_bin",
}

var (
	totals  = sqlsink.Upsert{Dialect: sqlsink.MySQL, Table: "t_wordcount", Key: []string{"word"}, Add: []string{"total"}}
	offsets = sqlsink.Upsert{Dialect: sqlsink.MySQL, Table: "t_offset", Key: []string{"topic", "partition", "groupid"}, Replace: []string{"offset"}}
)

var (
	address = flag.String("mysql", "", "the database, as mysql://user:password@host:port/database")
	group   = flag.String("group", "exactlyonce", "the groupid in t_offset")
)

type count = stream.Pair[string, int]

func main() {
	app := cli.Parse("exactlyonce", 0)
	app.Require("source", "kafka://")
	app.Require("checkpoint", "") // Without one, a restart would count the topic again.
	tables := sqlsink.New(app.MySQL(*address, schema...), sqlsink.MySQL, save)

	app.Run(func(job *stream.Job) {
		counts := app.Lines(job).
			FlatMapAppend(text.AppendWords).
			Filter(func(word string) bool { return len(word) <= 255 }). // The column holds 255 bytes.
			MapToPair(func(word string) (string, int) { return word, 1 }).
			ReduceByKey(stream.Sum)

		counts.Write("mysql", tables)
		counts.ForEachBatch(printRanges)
	})
}

// save runs in the batch's transaction. The job resumes from its checkpoint and
// the sink's ledger; t_offset tells readers how much of the topic the totals cover.
// That holds only for whole batches, so the sink is not Split.
func save(ctx context.Context, tx *sql.Tx, batch stream.Batch[count]) error {
	err := totals.Exec(ctx, tx, batch.Records, func(c count) sqlsink.Row { return sqlsink.Row{c.Key, c.Value} })
	if err != nil {
		return err
	}
	return offsets.Exec(ctx, tx, batch.Ranges["lines"], func(r stream.Range) sqlsink.Row {
		topic, partition, _ := strings.Cut(r.Partition, "/")
		return sqlsink.Row{topic, partition, *group, r.Until.Offset}
	})
}

func printRanges(_ context.Context, batch stream.Batch[count]) error {
	for _, r := range batch.Ranges["lines"] {
		fmt.Printf("batch %d: %s [%d, %d)\n", batch.ID, r.Partition, r.From.Offset, r.Until.Offset)
	}
	return nil
}
