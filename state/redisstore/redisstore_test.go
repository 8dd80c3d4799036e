package redisstore_test

import (
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/state/redisstore"
	"github.com/weirstream/weir/state/storetest"
)

const password = "hunter2"

func open(t *testing.T, url string) state.Store {
	client, err := redisstore.NewClient(url)
	require.NoError(t, err)
	t.Cleanup(func() { client.Close() })
	return redisstore.New(client)
}

func check(t *testing.T, store state.Store) error { return store.(state.Checker).Check(t.Context()) }

func runSuite(t *testing.T, url string) {
	store := open(t, url)
	require.NoError(t, check(t, store))
	storetest.Run(t, store)
}

func TestStore(t *testing.T) { runSuite(t, testserver.Redis(t)) }

func TestARingIsRefused(t *testing.T) {
	ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"only": miniredis.RunT(t).Addr()}})
	defer ring.Close()
	assert.ErrorContains(t, check(t, redisstore.New(ring)), "use one server, Sentinel or Cluster")
}

func TestABadURLIsExplainedWithoutItsPassword(t *testing.T) {
	for url, want := range map[string]string{
		"localhost:6379":                                        "malformed",
		"redis://:hunter2%zz@localhost":                         "percent-encode",
		"redis://:hunter2/x@localhost":                          "percent-encode",
		"redis://user:1234/hunter2@localhost":                   "percent-encode",
		"redis://:12?hunter2@localhost":                         "percent-encode",
		"redis://:12#hunter2@localhost":                         "percent-encode",
		"redis://:hunter2@localhost/db":                         "database number",
		"redis://localhost?password=hunter2":                    "unexpected option: password",
		"redis://:hunter2@localhost?accept_loss=perhaps":        "true or false",
		"redis+ring://:hunter2@localhost":                       `"redis+ring" is unknown`,
		"redis://:hunter2@localhost?tls_ca=ca.pem":              "start it with rediss",
		"rediss://:hunter2@localhost?tls_ca=absent.pem":         "absent.pem",
		"rediss://:hunter2@localhost?tls_ca=tls.go":             "tls.go holds none",
		"rediss://:hunter2@localhost?tls_cert=tls.go":           "tls_cert and tls_key",
		"redis+cluster://:hunter2@localhost/3":                  "only database 0",
		"redis+cluster://:hunter2@localhost?addr=portless":      "portless",
		"redis+cluster://:hunter2@localhost?read_only=true":     "replicas",
		"redis+sentinel://:hunter2@localhost":                   "master_name",
		"redis+sentinel://:hunter2@localhost?route_randomly=1":  "replicas",
		"redis+sentinel://localhost?sentinel_password=&hunter2": "wrong option",
		"redis+sentinel://localhost?sentinel_password=hunter2%": "percent-encode",

		"redis+sentinel://localhost?master_name=m&password=hunter2": "before the host",
	} {
		_, err := redisstore.NewClient(url)
		require.ErrorContains(t, err, want, url)
		assert.NotContains(t, err.Error(), password)
	}
}
