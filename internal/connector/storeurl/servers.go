package storeurl

import (
	"cmp"
	"errors"
	"fmt"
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
	"github.com/weirstream/weir/state/sqlstore"
	"github.com/weirstream/weir/state/zkstore"
)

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
	}
	return nil, fmt.Errorf("the checkpoint's address has the unknown scheme %q; give %s", scheme, Forms)
}

func openRedis(address string) (state.Store, error) {
	client, err := redisstore.NewClient(address)
	if err != nil {
		return nil, err
	}
	logging.Disable() // callers report the client's errors themselves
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
		cause := err.Error()[strings.LastIndex(err.Error(), "`")+1:] // after the URL, which it quotes
		return nil, errors.New("the postgres:// address has a wrong option" + cause)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	return sqlstore.New(stdlib.OpenDB(*config), sqlstore.Postgres), nil
}

func openZooKeeper(address string) (state.Store, error) {
	store, err := zkstore.Open(address)
	if err != nil {
		return nil, err // not a nil *Store, which would be a non-nil state.Store
	}
	return store, nil
}
