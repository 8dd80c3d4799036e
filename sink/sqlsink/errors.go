package sqlsink

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/stream"
)

var (
	errEndedEarly = stream.Permanent(errors.New("the function ended its transaction, so part of the batch may be committed; " +
		"leave Commit to the sink, return every error, and on MySQL use DELETE in place of TRUNCATE or other DDL"))
	errNoRollback = stream.Permanent(errors.New("the function changed a table that has no transactions, and that change stays; " +
		"convert the table with ALTER TABLE … ENGINE=InnoDB"))
	errBadAddress = stream.Permanent(errors.New("the driver cannot parse its connection string, which is left out here as it may hold a password"))
)

// A code is what a server says of an error. It is zero for other errors.
type code struct {
	state  string // the SQLSTATE
	number int    // MySQL's own
}

// MySQL's error numbers.
const (
	incompleteRollback = 1196
	noSuchSavepoint    = 1305
)

// MySQL's driver has no method for its codes, and naming its type would link it.
var mysqlMessage = regexp.MustCompile(`\bError (\d+) \((\w{5})\): `)

func codeOf(err error) code {
	type stated interface {
		error
		SQLState() string
	}
	if e, ok := errors.AsType[stated](err); ok {
		return code{state: e.SQLState()}
	}
	if match := mysqlMessage.FindStringSubmatch(fmt.Sprint(err)); match != nil {
		number, _ := strconv.Atoi(match[1]) // which are digits
		return code{match[2], number}
	}
	return code{}
}

// in reports whether the SQLSTATE starts with any of prefixes.
func (c code) in(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(c.state, prefix) })
}

func tableMissing(err error) bool { return codeOf(err).in("42S02", "42P01") }

// clientMistake matches what database/sql and pgx say of unusable arguments.
var clientMistake = regexp.MustCompile(`sql: converting argument|sql: Scan error|expected \d+ arguments, got|failed to encode args|mismatched param and argument count`)

// incurable reports whether the same batch would fail in the same way again.
// An unknown error is retried, and the job logs each attempt.
func incurable(err error) bool {
	c := codeOf(err)
	switch c.number { // where MySQL's SQLSTATE misleads
	case 1203, 1226, 1461: // out of connections, quota or prepared statements
		return false
	case 1153, 1265, 1267, 1364, 1366, 1390, 3819, 3988: // too large, truncated, missing, malformed or failing a CHECK
		return true
	case 1785: // a table without transactions, under GTIDs
		return true
	}
	return clientMistake.MatchString(err.Error()) || c.in(
		"21", "22", "23", "44", // the data, or a constraint on it
		"3D", "3F", "42", "54", // the statement, its names or its privileges
		"45", "P0", // raised by a trigger
	)
}

// explain marks an error that retrying cannot cure. A refused login is one only
// at the start: later, the password is probably being changed.
func (s *Sink[T]) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), "connecting: cannot parse `"): // pgx quotes it, and can miss the password
		err = errBadAddress
	case incurable(err), codeOf(err).in("28") && !s.started.Load():
		err = stream.Permanent(err)
	}
	return fmt.Errorf("sqlsink: %w", err)
}
