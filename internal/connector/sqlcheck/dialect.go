package sqlcheck

// A Dialect is a kind of database. The store and the sink both export this one
// type, so that either's values serve the other. Zero is no dialect.
type Dialect int

// The kinds of database.
const (
	MySQL Dialect = iota + 1
	Postgres
)
