package redisstore_test

import (
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testserver"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/state/redisstore"
	"github.com/weirstream/weir/state/storetest"
)

func connect(t *testing.T, url string) *redis.Client {
	options, err := redisstore.ParseURL(url)
	require.NoError(t, err)
	client := redis.NewClient(options)
	t.Cleanup(func() { client.Close() })
	return client
}

func TestStore(t *testing.T) {
	store := redisstore.New(connect(t, testserver.Redis(t)))
	require.NoError(t, store.(state.Checker).Check(t.Context()))
	storetest.Run(t, store)
}

func TestParseURLNeverQuotesThePassword(t *testing.T) {
	for _, url := range []string{"redis://:hunter2%zz@host", "redis://:hunter2/x@host", "redis://user:1234/hunter2@host", "redis://:12?hunter2@host", "redis://:hunter2@host/db"} {
		_, err := redisstore.ParseURL(url)
		require.Error(t, err, url)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
