// Package sqlcheck says what is wrong with MySQL or PostgreSQL, for the store
// and the sink alike. It links no driver.
package sqlcheck

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/retry"
)

var errBadAddress = retry.Permanent(errors.New("the driver cannot parse its connection string, which is left out here as it may hold a password"))

// A Code is the server's code for an error. It is zero for errors that are not the server's.
type Code struct {
	State  string // the SQLSTATE
	Number int    // MySQL's own error number
}

// MySQL's driver has no method for its codes, and naming its type would link it.
var mysqlMessage = regexp.MustCompile(`\bError (\d+) \((\w{5})\): `)

// CodeOf returns the code of the server's error that err wraps.
func CodeOf(err error) Code {
	type stated interface {
		error
		SQLState() string
	}
	if e, ok := errors.AsType[stated](err); ok {
		return Code{State: e.SQLState()}
	}
	if match := mysqlMessage.FindStringSubmatch(fmt.Sprint(err)); match != nil {
		number, _ := strconv.Atoi(match[1]) // The pattern matched only digits.
		return Code{match[2], number}
	}
	return Code{}
}

// In reports whether the SQLSTATE starts with any of prefixes.
func (c Code) In(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(c.State, prefix) })
}

// TableMissing reports whether a statement failed for want of its table.
func TableMissing(err error) bool { return CodeOf(err).In("42S02", "42P01") }

// KeyTaken reports whether an INSERT failed because its key exists.
func KeyTaken(err error) bool {
	c := CodeOf(err)
	return c.Number == 1062 || c.In("23505")
}

// These match what database/sql and the drivers say of arguments that they cannot
// send, and of other mistakes in a call.
var (
	unsendable    = regexp.MustCompile(`sql: converting argument|failed to encode args|year is not in the range|cannot convert type|packet for query is too large`)
	clientMistake = regexp.MustCompile(`sql: Scan error|expected \d+ arguments, got|argument count mismatch|mismatched param and argument count|does not support the use of Named Parameters`)
)

// BadValue reports whether a statement failed because of a value in it.
func BadValue(err error) bool {
	c := CodeOf(err)
	switch c.Number { // where MySQL's SQLSTATE misleads
	case 1153, 1265, 1267, 1366, 3819, 3988: // too large, truncated, malformed or failing a CHECK
		return true
	}
	return unsendable.MatchString(err.Error()) || c.In(
		"21", "22", "23", "44", // the data, or a constraint on it
		"54000",    // too large for an index
		"45", "P0", // raised by a trigger
	)
}

// isPermanent reports whether the same statement would fail in the same way again.
// An unknown error is retried, and the job logs each attempt.
func isPermanent(err error) bool {
	c := CodeOf(err)
	switch c.Number { // where MySQL's SQLSTATE misleads
	case 1203, 1226, 1461: // out of connections, quota or prepared statements
		return false
	case 1364, 1390: // a column is left out, or there are too many parameters
		return true
	case 1785: // a table without transactions, under GTIDs
		return true
	}
	return BadValue(err) || clientMistake.MatchString(err.Error()) || c.In("3D", "3F", "42", "54") // the statement, its names or its privileges
}

// Explain makes an error permanent if a retry cannot help. A refused login is permanent only until
// the client has started. After that, the password is probably being changed.
func Explain(err error, started bool) error {
	switch {
	case strings.Contains(err.Error(), "connecting: cannot parse `"): // pgx quotes the connection string, and may fail to hide the password.
		return errBadAddress
	case isPermanent(err), CodeOf(err).In("28") && !started:
		return retry.Permanent(err)
	}
	return err
}
