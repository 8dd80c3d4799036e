// Package mysqlurl opens MySQL by URL, which its driver does not do.
package mysqlurl

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/weirstream/weir/internal/connector/loginurl"
)

// Open returns a pool for mysql://user:password@host:port/database. A query
// holds the driver's parameters, such as tls=true. Errors never quote the URL.
func Open(address string) (*sql.DB, error) {
	u, ok := loginurl.Parse(address)
	if !ok || u.Scheme != "mysql" || len(u.Path) < 2 {
		return nil, errors.New("the address is not like mysql://user:password@host:3306/database; percent-encode any punctuation in the password")
	}
	if u.Query().Has("strict") { // The driver panics at this option.
		return nil, errors.New("the MySQL driver no longer has the option strict; remove it, or set sql_mode")
	}
	config, err := mysql.ParseDSN(fmt.Sprintf("tcp(%s)%s?%s", u.Host, u.EscapedPath(), u.Query().Encode()))
	if err != nil {
		return nil, err
	}
	config.User = u.User.Username()
	config.Passwd, _ = u.User.Password()
	config.Timeout = cmp.Or(config.Timeout, 10*time.Second) // This is the timeout for connecting.
	config.Logger = &mysql.NopLogger{}                      // Callers report the driver's errors themselves.
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
