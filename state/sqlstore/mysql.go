package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/connector/sqlcheck"
	"github.com/weirstream/weir/internal/retry"
)

type mysql struct{}

// tables names InnoDB, since the server's default engine may not survive a crash.
func (mysql) tables() []table {
	return []table{
		{"weir_heads", "(job_id BINARY(64) PRIMARY KEY, job LONGBLOB NOT NULL, head LONGBLOB NOT NULL, swaps BIGINT NOT NULL) ENGINE=InnoDB"},
		{"weir_blobs", "(job_id BINARY(64), name VARBINARY(255), data LONGBLOB NOT NULL, PRIMARY KEY (job_id, name)) ENGINE=InnoDB"},
	}
}

// minPacket is a packet size that holds a blob even if the driver escapes every byte of it.
const minPacket = 4 << 20

func (m mysql) check(ctx context.Context, conn *sql.Conn) (maxPacket int64, _ error) {
	var autocommit bool
	switch err := conn.QueryRowContext(ctx, "SELECT @@autocommit + 0, @@max_allowed_packet").Scan(&autocommit, &maxPacket); {
	case err != nil:
		return 0, err
	case !autocommit:
		return 0, retry.Permanent(errors.New("autocommit is off, so no write would be committed; add autocommit=1 to the connection's parameters"))
	case maxPacket < minPacket:
		return 0, retry.Permanent(fmt.Errorf("the server's max_allowed_packet is %d, too small for a blob; set it to 4M or more", maxPacket))
	}
	for _, table := range m.tables() {
		if err := sqlcheck.Engine(ctx, conn, table.name); err != nil {
			return 0, err
		}
	}
	return maxPacket, nil
}

func (mysql) placeholders(query string) string { return query }

func (mysql) bind(data []byte) (string, []any) { return "?", []any{data} }

func (mysql) digest(column string) string { return "SHA2(" + column + ", 256)" }

// VALUES() is deprecated in MySQL, but MariaDB lacks its successor.
func (mysql) putBlob() string {
	return "INSERT INTO weir_blobs (job_id, name, data) VALUES (?, ?, ?) ON DUPLICATE KEY UPDATE data = VALUES(data)"
}
