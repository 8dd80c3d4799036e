package hbasestore

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/weirstream/weir/state"
)

const defaultTable = "weir"

// Open returns the store at a URL of the form
//
//	hbase://user:password@host:8080/namespace:table
//
// with hbases in place of hbase for TLS. The host and port are those of a REST
// gateway. The user and password, for basic authentication, are optional and
// never quoted in an error. The table is "weir" unless named.
//
// Open does not wait for a server. The store's first use creates the table, if
// it is missing.
func Open(address string) (state.Store, error) { return OpenWith(address, nil) }

// OpenWith is [Open] with a client of your own, for Kerberos, a proxy or private
// certificates. Whatever the client allows, no redirect is followed and a
// request gets 30 seconds. A nil client means that of Open.
func OpenWith(address string, client *http.Client) (state.Store, error) {
	u, err := url.Parse(address)
	if err != nil || schemes[u.Scheme] == "" || u.Hostname() == "" || u.Port() == "" || strings.ContainsAny(address, "?#") {
		return nil, errMalformed
	}
	name := cmp.Or(strings.Trim(u.Path, "/"), defaultTable)
	if !tableName.MatchString(name) {
		return nil, errTableName
	}
	own := *cmp.Or(client, defaultClient)
	// A redirect can turn a PUT into a GET, whose 200 would look like a commit.
	own.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return store{&table{
		gateway:  gateway{client: &own, root: schemes[u.Scheme] + "://" + u.Host, user: u.User},
		name:     name,
		checking: semaphore.NewWeighted(1),
	}}, nil
}

var (
	schemes   = map[string]string{"hbase": "http", "hbases": "https"}
	tableName = regexp.MustCompile(`^(\w+:)?\w[\w.-]*$`)

	// These quote nothing, since any part of a malformed URL may be a password.
	errMalformed = errors.New("hbasestore: the URL is malformed; write hbase://user:password@host:port/table, or hbases:// for TLS, with no options, and percent-encode punctuation in the password")
	errTableName = errors.New("hbasestore: the URL's path is not a table name; write /table or /namespace:table in letters, digits, '_', '-' and '.', and percent-encode punctuation in the password")
)

// defaultClient is shared, so that a store has nothing to close.
var defaultClient = &http.Client{Transport: &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	MaxIdleConnsPerHost: connections,
	IdleConnTimeout:     idleTimeout,
}}
