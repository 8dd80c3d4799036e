// Package storeurl opens any of the project's stores by its address.
package storeurl

import (
	"errors"
	"regexp"
	"strings"

	"github.com/weirstream/weir/state"
)

// Forms lists the addresses that [Open] takes, for help texts and errors.
const Forms = "a folder, or a redis://, mysql://, postgres://, hbase:// or zk:// URL"

var (
	schemePrefix = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]*)://`)
	// These would be taken for paths, and might put a password in one.
	nearlyURL = regexp.MustCompile(strings.Join([]string{
		`(?i)^(redis[a-z+-]*|mysql|postgres(ql)?|zk|hbases?)(:/?[^/]|//)`, // redis:/host
		`://`,                // a stray character before the scheme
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
