package sqlsink_test

import (
	"context"
	"database/sql"
	"log"
	"os"
	"strings"

	"github.com/weirstream/weir/sink/sqlsink"
	"github.com/weirstream/weir/source/file"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

// Each word adds one to its row, however often the job crashes.
func Example() {
	db, err := sql.Open("pgx", os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	type count = stream.Pair[string, int]
	totals := sqlsink.Upsert{Dialect: sqlsink.Postgres, Table: "totals", Key: []string{"word"}, Add: []string{"n"}}
	row := func(c count) sqlsink.Row { return sqlsink.Row{c.Key, c.Value} }

	job := stream.NewJob("words", stream.Config{Checkpoint: state.Dir("checkpoint")})
	job.Read("lines", file.Read("*.log")).
		FlatMap(strings.Fields).
		MapToPair(func(word string) (string, int) { return word, 1 }).
		ReduceByKey(stream.Sum).
		Write("totals", totals.Sink(db, row))
	if err := job.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
