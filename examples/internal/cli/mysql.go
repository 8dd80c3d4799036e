package cli

import (
	"database/sql"
	"fmt"

	"github.com/weirstream/weir/internal/connector/mysqlurl"
)

// MySQL opens the database of the -mysql flag, and runs schema's statements.
func (a *App) MySQL(address string, schema ...string) *sql.DB {
	db, err := mysqlurl.Open(address)
	if err != nil {
		a.Exit(fmt.Errorf("-mysql: %w", err))
	}
	for _, statement := range schema {
		if _, err := db.Exec(statement); err != nil {
			a.Exit(fmt.Errorf("-mysql: creating the tables: %w", err))
		}
	}
	return db
}
