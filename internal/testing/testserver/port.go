package testserver

import "github.com/weirstream/weir/internal/testing/testserver/daemon"

// UnusedAddr returns a host:port on which nothing listens, unless the test then
// does. The port of a listener that has been closed would not do, since the
// system may give it to any other test's server.
func UnusedAddr() string { return "127.0.0.1:" + daemon.Port() }
