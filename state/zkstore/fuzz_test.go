package zkstore

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzParse stops short of Open, which dials.
func FuzzParse(f *testing.F) {
	f.Add("", "", "127.0.0.1:1,[::1]:2/a/b")
	f.Add("1/", "%", "127.0.0.1:1/weir")
	f.Fuzz(func(t *testing.T, before, after, rest string) {
		password := before + "hunter2" + after
		at, err := parse("zk://me:" + password + "@" + rest)
		if err != nil {
			require.NotContains(t, err.Error(), "hunter2")
		}
		require.NotContains(t, at.root, "hunter2", "later errors quote the path")
		at, err = parse("zk://" + url.UserPassword("me", password).String() + "@127.0.0.1:1/weir")
		require.NoError(t, err)
		require.Equal(t, location{[]string{"127.0.0.1:1"}, "me", password, "/weir"}, at)
	})
}
