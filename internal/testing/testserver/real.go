//go:build real

package testserver

import "testing"

const realOnly = true

// HBase returns the hbase:// URL of the REST gateway in WEIR_TEST_HBASE. All
// tests share its table, so they use unique job names.
func HBase(t testing.TB) string {
	t.Helper()
	return external(t, "WEIR_TEST_HBASE")
}

// ZooKeeper returns the zk:// URL of a path that no other test uses, on the
// server in WEIR_TEST_ZOOKEEPER.
func ZooKeeper(t testing.TB) string {
	t.Helper()
	return external(t, "WEIR_TEST_ZOOKEEPER") + "/" + Name()
}

// Logrotate returns the path of the program in WEIR_TEST_LOGROTATE.
func Logrotate(t testing.TB) string {
	t.Helper()
	return external(t, "WEIR_TEST_LOGROTATE")
}
