package storeurl_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/connector/storeurl"
	"github.com/weirstream/weir/state"
)

func TestAPathIsAFolder(t *testing.T) {
	for _, path := range []string{"checkpoints", "redis", "mysql/data", "./host:6379", "/var/a:b@c", `C:\Users\me@work`, "C:/me@work"} {
		store, err := storeurl.Open(path)
		require.NoError(t, err, path)
		assert.Equal(t, state.Dir(path), store)
	}
}

func TestABadAddressIsRefusedWithoutItsPassword(t *testing.T) {
	for message, addresses := range map[string][]string{
		"is empty":                {""},
		`unknown scheme "reddis"`: {"reddis://:secret@127.0.0.1"},
		"write s3://bucket":       {"s3://me:secret@bucket/weir", "s3://me:1/secret@bucket", "s3://bucket/weir?key=secret"},
		"sslmode is invalid":      {"postgres://me:secret@127.0.0.1/db?sslmode=maybe", "postgres://127.0.0.1/db?password=secret&sslmode=maybe"},
		"nearly a URL": {
			"redis:/:secret@127.0.0.1", "mysql//me:secret@127.0.0.1/db", "postgresql:me:secret@127.0.0.1", "zk:/127.0.0.1/weir",
			"hbases:127.0.0.1", "s3:/bucket/weir", " redis://:secret@127.0.0.1", "127.0.0.1:6379", "127.0.0.1:2181/weir",
			"me:secret@tcp(127.0.0.1)/db", "host=127.0.0.1 password=secret",
		},
		"percent-encode": {
			"redis://:secret/%@127.0.0.1", "mysql://me:1/secret@127.0.0.1/db", "zk://me:1/secret@127.0.0.1/weir",
			"hbase://me:secret%@127.0.0.1/weir", "hbases://me:secret%@127.0.0.1/weir",
			"postgres://me:1/secret@127.0.0.1/db", "postgresql://me:secret%@127.0.0.1/db", "postgres://me:1#secret@127.0.0.1",
		},
	} {
		for _, address := range addresses {
			_, err := storeurl.Open(address)
			require.ErrorContains(t, err, message, address)
			assert.NotContains(t, err.Error(), "secret")
		}
	}
}
