package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/connector/sqlcheck"
	"github.com/weirstream/weir/internal/retry"
)

// Check refuses a server that cannot be reached, or whose settings would lose
// or refuse a commit. It changes nothing.
func (s *store) Check(ctx context.Context) error { return s.explain(s.check(ctx)) }

func (s *store) check(ctx context.Context) error {
	conn, err := s.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	limit, err := s.dialect.check(ctx, conn)
	if err == nil {
		s.maxStatement.Store(limit)
	}
	return err
}

func (s *store) connect(ctx context.Context) (*sql.Conn, error) {
	if s.db == nil || s.dialect == nil {
		return nil, retry.Permanent(errors.New("New needs a database and a dialect, but one is nil or zero"))
	}
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return nil, fmt.Errorf("connecting: %w", err)
	}
	s.loggedIn.Store(true)
	return conn, nil
}

// prepare checks the server and creates any missing tables, before the first write.
func (s *store) prepare(ctx context.Context) error {
	if s.prepared.Load() {
		return nil
	}
	if err := s.check(ctx); err != nil {
		return err
	}
	for _, table := range s.dialect.tables() {
		look := func() error {
			_, err := s.db.ExecContext(ctx, "SELECT job_id FROM "+table.name+" WHERE FALSE")
			return err
		}
		if err := sqlcheck.EnsureTable(ctx, s.db, "CREATE TABLE IF NOT EXISTS "+table.name+" "+table.definition, look); err != nil {
			return err
		}
	}
	s.prepared.Store(true)
	return nil
}

// write runs a statement, and returns how many rows it changed.
func (s *store) write(ctx context.Context, statement string, args ...any) (int64, error) {
	if err := s.checkSize(statement, args); err != nil {
		return 0, err
	}
	result, err := s.db.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// checkSize refuses a statement that is too large. MySQL would close the connection, which would
// look like an outage.
func (s *store) checkSize(statement string, args []any) error {
	const framing = 1 << 10
	size := framing + len(statement)
	for _, arg := range args {
		data, _ := arg.([]byte)
		size += len(data)
	}
	if limit := s.maxStatement.Load(); int64(size) > limit {
		return retry.Permanent(fmt.Errorf("a write of %d bytes is over the server's limit of %d; on MySQL, raise max_allowed_packet", size, limit))
	}
	return nil
}

// read returns a query's only column. A table that is yet to be made is empty.
func (s *store) read[T any](ctx context.Context, query string, args ...any) (values []T, _ error) {
	conn, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	rows, err := conn.QueryContext(ctx, s.dialect.placeholders(query), args...)
	if sqlcheck.TableMissing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var value T
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}
