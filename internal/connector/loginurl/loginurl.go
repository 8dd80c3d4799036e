// Package loginurl parses a server's URL, which may hold a password.
package loginurl

import (
	"net/url"
	"strings"
)

// Parse reports failure without an error, since that would quote the password. It also refuses a
// URL whose password has unescaped punctuation and so spills into the later parts, which drivers'
// errors do quote.
func Parse(address string) (_ *url.URL, ok bool) {
	u, err := url.Parse(address)
	return u, err == nil && u.Fragment == "" && !strings.Contains(u.EscapedPath()+u.RawQuery, "@")
}
