// Package storeurl opens any of the project's stores by its address.
package storeurl

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9/logging"

	"github.com/weirstream/weir/internal/connector/loginurl"
	"github.com/weirstream/weir/internal/connector/mysqlurl"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/state/hbasestore"
	"github.com/weirstream/weir/state/redisstore"
	"github.com/weirstream/weir/state/s3store"
	"github.com/weirstream/weir/state/sqlstore"
	"github.com/weirstream/weir/state/zkstore"
)

// Forms lists the addresses that [Open] takes, for help texts and errors.
const Forms = "a folder, or a redis://, mysql://, postgres://, hbase://, zk:// or s3:// URL"

var (
	schemePrefix = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]*)://`)
	// These would be taken for paths, and might put a password in one.
	nearlyURL = regexp.MustCompile(strings.Join([]string{
		`(?i)^(redis[a-z+-]*|mysql|postgres(ql)?|zk|hbases?|s3)(:/?[^/]|//)`, // redis:/host
		`://`,                // an extra character before the scheme
		`^[^/\\]+:\d+(/|$)`,  // host:2181/weir
		`^[^/\\]*:[^/\\].*@`, // user:password@host
		`(^|\s)password\s*=`, // PostgreSQL's keywords
	}, "|"))
)

// Open returns the store at a path or URL. It does not wait for a server, and
// its errors never quote a password. Connections last as long as the process.
func Open(address string) (state.Store, error) {
	switch match := schemePrefix.FindStringSubmatch(address); {
	case match != nil:
		return openURL(match[1], address)
	case address == "":
		return nil, errors.New("the checkpoint's address is empty; give " + Forms)
	case nearlyURL.MatchString(address):
		return nil, errors.New("the checkpoint's address is nearly a URL; write it as in redis://host:port, or put ./ before a path")
	}
	return state.Dir(address), nil
}

func openURL(scheme, address string) (state.Store, error) {
	switch {
	case strings.HasPrefix(scheme, "redis"):
		return openRedis(address)
	case scheme == "mysql":
		return openMySQL(address)
	case scheme == "postgres", scheme == "postgresql":
		return openPostgres(address)
	case scheme == "hbase", scheme == "hbases":
		return hbasestore.Open(address)
	case scheme == "zk":
		return openZooKeeper(address)
	case scheme == "s3":
		return s3store.Open(address)
	}
	return nil, fmt.Errorf("the checkpoint's address has the unknown scheme %q; give %s", scheme, Forms)
}

func openRedis(address string) (state.Store, error) {
	client, err := redisstore.NewClient(address)
	if err != nil {
		return nil, err
	}
	logging.Disable() // Callers report the client's errors themselves.
	return redisstore.New(client), nil
}

func openMySQL(address string) (state.Store, error) {
	db, err := mysqlurl.Open(address)
	if err != nil {
		return nil, err
	}
	return sqlstore.New(db, sqlstore.MySQL), nil
}

func openPostgres(address string) (state.Store, error) {
	if _, ok := loginurl.Parse(address); !ok {
		return nil, errors.New("the address is not like postgres://user:password@host:5432/database; percent-encode any punctuation in the password")
	}
	config, err := pgx.ParseConfig(address)
	if err != nil {
		cause := err.Error()[strings.LastIndex(err.Error(), "`")+1:] // This drops the URL, which the error quotes.
		return nil, errors.New("the postgres:// address has a wrong option" + cause)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	return sqlstore.New(stdlib.OpenDB(*config), sqlstore.Postgres), nil
}

func openZooKeeper(address string) (state.Store, error) {
	store, err := zkstore.Open(address)
	if err != nil {
		return nil, err // Returning a nil *Store would make a non-nil state.Store.
	}
	return store, nil
}
