package redisstore

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/weirstream/weir/internal/connector/loginurl"
)

// NewClient returns a client for [New] or for package redissink. It does not
// wait for a server, and its errors never quote a password. The URL is one of
//
//	redis://user:password@host:6379/0
//	redis+sentinel://user:password@host:26379/0?master_name=main&addr=host2:26379
//	redis+cluster://user:password@host:6379?addr=host2:6379
//
// with rediss in place of redis for TLS. The user and password are those of the
// servers that hold data. Beside go-redis's own options, it takes
//
//	accept_loss=true                       the same as [AcceptLoss]
//	sentinel_username, sentinel_password   to log in to the sentinels
//	tls_ca                                 a PEM file to trust, instead of the system's roots
//	tls_cert, tls_key                      PEM files that identify the client
//	tls_server_name                        the name to verify, instead of each server's address
func NewClient(address string) (redis.UniversalClient, error) {
	u, ok := loginurl.Parse(address)
	if !ok || u.Host == "" {
		return nil, named(errMalformed)
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, named(errMalformed)
	}
	client, err := location{u, query}.open()
	return client, named(err)
}

var errMalformed = errors.New("the URL is malformed; write redis://user:password@host:port/db, and percent-encode punctuation in the password")

// A location is a URL from which Weir's options are taken one by one, so that only go-redis's
// remain.
type location struct {
	url   *url.URL
	query url.Values
}

func (l location) take(option string) string {
	defer l.query.Del(option)
	return l.query.Get(option)
}

func (l location) rest() string {
	u := *l.url
	u.Scheme, _, _ = strings.Cut(u.Scheme, "+")
	u.RawQuery = l.query.Encode()
	return u.String()
}

func (l location) open() (redis.UniversalClient, error) {
	for _, option := range []string{"read_only", "replica_only", "route_by_latency", "route_randomly"} {
		if l.query.Has(option) {
			return nil, fmt.Errorf("the option %s would read from replicas, which lag; remove it", option)
		}
	}
	accepts, err := strconv.ParseBool(cmp.Or(l.take("accept_loss"), "false"))
	if err != nil {
		return nil, errors.New("the option accept_loss must be true or false")
	}
	client, err := l.openByScheme()
	if err != nil || !accepts {
		return client, err
	}
	return AcceptLoss(client), nil
}

func (l location) openByScheme() (redis.UniversalClient, error) {
	secure, err := l.takeTLS()
	if err != nil {
		return nil, err
	}
	switch l.url.Scheme {
	case "redis", "rediss":
		return l.openServer(secure)
	case "redis+sentinel", "rediss+sentinel":
		return l.openSentinel(secure)
	case "redis+cluster", "rediss+cluster":
		return l.openCluster(secure)
	}
	return nil, fmt.Errorf("the scheme %q is unknown; use redis, redis+sentinel or redis+cluster, or rediss in each for TLS", l.url.Scheme)
}

func (l location) openServer(secure *tls.Config) (redis.UniversalClient, error) {
	options, err := redis.ParseURL(l.rest())
	if err != nil {
		return nil, err
	}
	options.TLSConfig = secure
	return redis.NewClient(options), nil
}

func (l location) openCluster(secure *tls.Config) (redis.UniversalClient, error) {
	if db := strings.Trim(l.url.Path, "/"); db != "" && db != "0" {
		return nil, errors.New("a cluster has only database 0; remove the URL's path")
	}
	options, err := redis.ParseClusterURL(l.rest())
	if err != nil {
		return nil, err
	}
	options.TLSConfig = secure
	return redis.NewClusterClient(options), nil
}

func (l location) openSentinel(secure *tls.Config) (redis.UniversalClient, error) {
	secret := l.query.Has("sentinel_password")
	user, password := l.take("sentinel_username"), l.take("sentinel_password")
	options, err := redis.ParseFailoverURL(l.rest())
	switch {
	case err != nil && secret: // The error may quote what follows an & in the password.
		return nil, errors.New("the URL has a wrong option or database; check them, and percent-encode punctuation in sentinel_password")
	case err != nil:
		return nil, err
	case options.MasterName == "":
		return nil, errors.New("the URL names no master for the sentinels to find; add ?master_name=NAME")
	case options.Username+options.Password != "":
		return nil, errors.New("the URL has a user name or password among its options; write them before the host, as user:password@")
	}
	// go-redis takes the URL's user for that of the sentinels.
	options.Username, options.Password = options.SentinelUsername, options.SentinelPassword
	options.SentinelUsername, options.SentinelPassword = user, password
	options.TLSConfig = secure
	return redis.NewFailoverClient(options), nil
}
