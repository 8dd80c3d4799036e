package zkstore

import (
	"errors"
	"net/url"
	"path"
	"regexp"
	"strings"
)

// A location is a parsed zk:// URL.
type location struct {
	servers              []string
	user, password, root string
}

// The URL is parsed with regular expressions, because package url refuses a list of hosts.
var (
	urlParts    = regexp.MustCompile(`^zk://(?:([^:/?#@]+):([^/?#]*)@)?([^/?#@]+)(/[^?#@]*)?$`)
	hostAndPort = regexp.MustCompile(`^([\w.-]+(:\d{1,5})?|\[[\w:.]+\]:\d{1,5})$`)
)

var (
	errMalformed = errors.New("the URL is malformed; write zk://user:password@host:2181,host2:2181/path, and percent-encode punctuation in the password")
	errNoPath    = errors.New("the URL has no path to keep checkpoints under; add one, as in zk://host:2181/weir")
)

func parse(address string) (location, error) {
	parts := urlParts.FindStringSubmatch(address)
	if parts == nil {
		return location{}, errMalformed
	}
	user, badUser := url.PathUnescape(parts[1])
	password, badPassword := url.PathUnescape(parts[2])
	root, badRoot := url.PathUnescape(parts[4])
	at := location{strings.Split(parts[3], ","), user, password, path.Join("/", root)}
	for _, server := range at.servers {
		if !hostAndPort.MatchString(server) {
			return location{}, errMalformed
		}
	}
	switch {
	case errors.Join(badUser, badPassword, badRoot) != nil:
		return location{}, errMalformed
	case at.root == "/":
		return location{}, errNoPath
	}
	return at, nil
}

// A hostProvider gives the library each server in turn, by name. The library's own provider
// resolves all names once, and so fails for a server that is down or has moved. Only the
// connection's goroutine uses it.
type hostProvider struct {
	servers     []string
	next, tried int
}

func (r *hostProvider) Init(servers []string) error {
	r.servers = servers
	return nil
}

func (r *hostProvider) Len() int { return len(r.servers) }

// Next returns the next server, and whether every server has just failed, so that it is time to
// pause.
func (r *hostProvider) Next() (server string, allFailed bool) {
	allFailed = r.tried > 0 && r.tried%len(r.servers) == 0
	r.next, r.tried = (r.next+1)%len(r.servers), r.tried+1
	return r.servers[r.next], allFailed
}

func (r *hostProvider) Connected() { r.tried = 0 }
