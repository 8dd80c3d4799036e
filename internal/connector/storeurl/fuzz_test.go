package storeurl_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/connector/storeurl"
)

// FuzzPassword varies only the password, since some options make a client dial at
// once. So does zk://, whose parser has a target in its own package.
func FuzzPassword(f *testing.F) {
	schemes := []string{"redis", "rediss", "redis+sentinel", "redis+cluster", "mysql", "postgres", "hbase"}
	tails := []string{"/0", "/0?master_name=m", "", "/a/b", ":x/0", "/0?timeout=x&sslmode=x", "/%"}
	for i, punctuation := range []string{"", "/", "?", "#", "%", "@", "`"} {
		f.Add(uint8(i), uint8(i), "1"+punctuation, punctuation)
	}
	f.Fuzz(func(t *testing.T, scheme, tail uint8, before, after string) {
		open := func(user, tail string) error {
			_, err := storeurl.Open(fmt.Sprintf("%s://%s@127.0.0.1:1%s", schemes[int(scheme)%len(schemes)], user, tail))
			return err
		}
		password, rest := before+"hunter2"+after, tails[int(tail)%len(tails)]
		require.NotContains(t, strings.ToLower(fmt.Sprint(open("me:"+password, rest))), "hunter2")
		password = strings.ReplaceAll(password, "\x00", "") // which PostgreSQL forbids
		escaped := open(url.UserPassword("me", password).String(), rest)
		require.Equal(t, fmt.Sprint(open("me:plain", rest)), fmt.Sprint(escaped), "an escaped password must change nothing")
	})
}
