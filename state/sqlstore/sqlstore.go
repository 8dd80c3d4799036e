// Package sqlstore keeps checkpoints in MySQL, MariaDB or PostgreSQL. It links
// no driver: bring a [sql.DB].
//
// All jobs share the tables weir_heads and weir_blobs, which the first write
// creates if they are missing. Every statement commits by itself, so no lock
// ever waits for the client, and an owner that freezes cannot block its standby.
package sqlstore

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"sync/atomic"

	"github.com/weirstream/weir/internal/connector/sqlcheck"
	"github.com/weirstream/weir/state"
)

// New returns a store on a pool, which stays the caller's to close. It must not
// read from replicas.
func New(db *sql.DB, dialect Dialect) state.Store { return &store{db: db, dialect: dialects[dialect]} }

type store struct {
	db      *sql.DB
	dialect dialect
	// loggedIn says that the server has accepted the password at least once.
	loggedIn atomic.Bool
	// prepared says that the tables have been found, or made, and checked.
	prepared atomic.Bool
	// maxStatement is the most bytes that the server takes at once.
	maxStatement atomic.Int64
}

// digest returns a SHA-256 in hex. It stands for a job in keys, so that no collation or index
// limits job names. It also stands for the old head in a swap.
func digest[T string | []byte](value T) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(value)))
}

func (s *store) Put(ctx context.Context, job, name string, data []byte) error {
	if err := cmp.Or(checkNames(name), s.prepare(ctx)); err != nil {
		return s.explain(err)
	}
	if data == nil {
		data = []byte{} // A nil slice would be stored as NULL.
	}
	_, err := s.write(ctx, s.dialect.putBlob(), digest(job), name, data)
	return s.explain(err)
}

func (s *store) Get(ctx context.Context, job, name string) ([]byte, error) {
	if name == state.SelfBlob {
		return nil, state.Self(s)
	}
	data, err := s.readOne(ctx, "SELECT data FROM weir_blobs WHERE job_id = ? AND name = ?", digest(job), name)
	return data, s.explain(err)
}

func (s *store) List(ctx context.Context, job string) ([]string, error) {
	names, err := s.read[string](ctx, "SELECT name FROM weir_blobs WHERE job_id = ?", digest(job))
	return names, s.explain(err)
}

func (s *store) Head(ctx context.Context, job string) ([]byte, error) {
	head, err := s.head(ctx, job)
	return head, s.explain(err)
}

func (s *store) head(ctx context.Context, job string) ([]byte, error) {
	return s.readOne(ctx, "SELECT head FROM weir_heads WHERE job_id = ?", digest(job))
}

func (s *store) Jobs(ctx context.Context) ([]string, error) {
	jobs, err := s.read[string](ctx, "SELECT job FROM weir_heads")
	return jobs, s.explain(err)
}

func (s *store) readOne(ctx context.Context, query string, args ...any) ([]byte, error) {
	values, err := s.read[[]byte](ctx, query, args...)
	switch {
	case err != nil:
		return nil, err
	case len(values) == 0:
		return nil, state.ErrNotFound
	}
	return values[0], nil
}

func (s *store) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("sqlstore: %w", sqlcheck.Explain(err, s.loggedIn.Load()))
}
