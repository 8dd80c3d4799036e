package sqlsink

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/connector/sqlcheck"
	"github.com/weirstream/weir/stream"
)

var (
	errEndedEarly = stream.Permanent(errors.New("the function ended its transaction, so part of the batch may be committed; " +
		"leave Commit to the sink, return every error, and on MySQL use DELETE in place of TRUNCATE or other DDL"))
	errNoRollback = stream.Permanent(errors.New("the function changed a table that has no transactions, and that change stays; " +
		"convert the table with ALTER TABLE … ENGINE=InnoDB"))
	errKeyClash = stream.Permanent(errors.New("the table takes the key for a different one that it holds, through another unique index or " +
		"a collation that ignores case, accents or trailing spaces (a VARBINARY key does not)"))
)

// These are MySQL's error numbers.
const (
	incompleteRollback = 1196
	noSuchSavepoint    = 1305
	outOfRange         = 1690
)

func (s *database) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("sqlsink: %w", sqlcheck.Explain(err, s.started.Load()))
}
