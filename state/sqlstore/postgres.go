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

// check returns 1 GiB, which is the protocol's limit on a message.
func (postgres) check(context.Context, *sql.Conn) (int64, error) { return 1 << 30, nil }

func (postgres) placeholders(query string) string {
	for n := 1; strings.Contains(query, "?"); n++ {
		query = strings.Replace(query, "?", "$"+strconv.Itoa(n), 1)
	}
	return query
}

// bind writes data as a literal. A statement with parameters keeps its locks until a later Sync
// message, which a frozen client may never send. A statement without them is a single message.
func (postgres) bind(data []byte) (string, []any) {
	return fmt.Sprintf("decode('%x', 'hex')", data), nil
}

func (postgres) digest(column string) string { return "encode(sha256(" + column + "), 'hex')" }

func (postgres) putBlob() string {
	return "INSERT INTO weir_blobs (job_id, name, data) VALUES ($1, $2, $3) ON CONFLICT (job_id, name) DO UPDATE SET data = EXCLUDED.data"
}
