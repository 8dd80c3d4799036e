//go:build real

package testserver

import "testing"

// ZooKeeper returns the zk:// URL of a path that no other test uses, on the
// server in WEIR_TEST_ZOOKEEPER.
func ZooKeeper(t testing.TB) string {
	t.Helper()
	return external(t, "WEIR_TEST_ZOOKEEPER") + "/" + Name()
}
