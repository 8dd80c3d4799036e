package mysqlurl_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/connector/mysqlurl"
)

// FuzzOpen never uses a pool, so it dials nothing.
func FuzzOpen(f *testing.F) {
	f.Add("", "", "127.0.0.1:1/db?tls=true&timeout=1s")
	f.Add("1/", "?", "[::1]/a%2Fb?loc=x&strict=1")
	f.Add("", "", "127.0.0.1/db?strict=true")
	f.Fuzz(func(t *testing.T, before, after, rest string) {
		db, err := mysqlurl.Open("mysql://me:" + before + "hunter2" + after + "@" + rest)
		if err != nil {
			require.NotContains(t, err.Error(), "hunter2")
			return
		}
		require.NoError(t, db.Close())
	})
}
