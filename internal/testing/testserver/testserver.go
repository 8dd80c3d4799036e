// Package testserver gives tests the servers they talk to.
//
// By default each call starts an embedded server that stops with the test. If
// WEIR_TEST_REDIS, WEIR_TEST_KAFKA or WEIR_TEST_S3 is set, it names a real server
// instead. All tests share that one, so they use unique names and never flush it.
//
// Tests that only a real server can pass go behind the build tag "real". Under
// that tag an unset variable fails the test, so that nothing passes on a fake
// by accident.
package testserver

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"

	"github.com/weirstream/weir/internal/testing/testserver/daemon"
)

// Name returns a job or topic name that no other test uses.
func Name() string {
	return "weir-test-" + strings.ToLower(rand.Text()[:12])
}

// Redis returns the redis:// URL of a server.
func Redis(t testing.TB) string {
	t.Helper()
	if url := external(t, "WEIR_TEST_REDIS"); url != "" {
		return url
	}
	return "redis://" + miniredis.RunT(t).Addr()
}

// external returns the address in variable, or "" if an embedded server will do.
func external(t testing.TB, variable string) string {
	t.Helper()
	address := os.Getenv(variable)
	if address == "" && realOnly {
		t.Fatalf("the build tag \"real\" needs a server: set %s, or run make test-real", variable)
	}
	return address
}

// UnusedAddr returns a host:port on which nothing listens, unless the test then
// does. The port of a listener that has been closed would not do, since the
// system may give it to any other test's server.
func UnusedAddr() string { return "127.0.0.1:" + daemon.Port() }
