package sqlstore_test

import (
	"database/sql"
	"log"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/weirstream/weir/state/sqlstore"
	"github.com/weirstream/weir/stream"
)

func ExampleNew() {
	db, err := sql.Open("pgx", "postgres://weir@localhost/shop")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	stream.NewJob("totals", stream.Config{Interval: time.Second, Checkpoint: sqlstore.New(db, sqlstore.Postgres)})
}
