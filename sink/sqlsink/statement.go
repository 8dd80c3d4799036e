package sqlsink

import (
	"fmt"
	"strings"
)

// statement returns the SQL that upserts so many rows.
func (u Upsert) statement(rows int) string {
	table, columns := u.quotedTable(), u.quoted(u.columns())
	tuples, placeholders := make([]string, rows), make([]string, len(columns))
	for row := range tuples {
		for column := range placeholders {
			placeholders[column] = dialects[u.Dialect].placeholder(row*len(columns) + column + 1)
		}
		tuples[row] = "(" + strings.Join(placeholders, ", ") + ")"
	}
	return fmt.Sprintf("INSERT INTO %s (%s) VALUES %s %s", table, strings.Join(columns, ", "), strings.Join(tuples, ", "),
		dialects[u.Dialect].onConflict(table, u.quoted(u.Key), u.quoted(u.Replace), u.quoted(u.Add)))
}

// selectNone returns a query that gives the types of columns, and no rows.
func (u Upsert) selectNone(columns []string) string {
	return fmt.Sprintf("SELECT %s FROM %s WHERE FALSE", strings.Join(u.quoted(columns), ", "), u.quotedTable())
}

func (u Upsert) quotedTable() string { return strings.Join(u.quoted(strings.Split(u.Table, ".")), ".") }

func (u Upsert) quoted(names []string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = dialects[u.Dialect].quote(name)
	}
	return quoted
}

// assignments returns the SET list that an upsert applies to a row that exists. offered is the
// format in which a dialect names a column's new value.
func assignments(table, offered string, replace, add []string) string {
	var changes []string
	for _, column := range replace {
		changes = append(changes, column+" = "+fmt.Sprintf(offered, column))
	}
	for _, column := range add {
		changes = append(changes, fmt.Sprintf("%s = COALESCE(%s + %s, %[2]s, %[3]s)", column, table+"."+column, fmt.Sprintf(offered, column)))
	}
	return strings.Join(changes, ", ")
}
