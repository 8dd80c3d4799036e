package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
)

type postgres struct{}

// A job's name is bytes, since text can hold neither NUL nor invalid UTF-8.
func (postgres) tables() []table {
	return []table{
		{"weir_heads", "(job_id TEXT PRIMARY KEY, job BYTEA NOT NULL, head BYTEA NOT NULL, swaps BIGINT NOT NULL)"},
		{"weir_blobs", "(job_id TEXT, name TEXT, data BYTEA NOT NULL, PRIMARY KEY (job_id, name))"},
	}
}

// The protocol ends a message at 1 GiB.
func (postgres) check(context.Context, *sql.Conn) (int64, error) { return 1 << 30, nil }

func (postgres) placeholders(query string) string {
	for n := 1; strings.Contains(query, "?"); n++ {
		query = strings.Replace(query, "?", "$"+strconv.Itoa(n), 1)
	}
	return query
}

// A statement with parameters keeps its locks until a later message, Sync,
// which a frozen client may never send. One without them is a single message.
func (postgres) bind(data []byte) (string, []any) {
	return fmt.Sprintf("decode('%x', 'hex')", data), nil
}

func (postgres) digest(column string) string { return "encode(sha256(" + column + "), 'hex')" }

func (postgres) putBlob() string {
	return "INSERT INTO weir_blobs (job_id, name, data) VALUES ($1, $2, $3) ON CONFLICT (job_id, name) DO UPDATE SET data = EXCLUDED.data"
}
