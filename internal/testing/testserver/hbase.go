//go:build real

package testserver

import "testing"

// HBase returns the hbase:// URL of the REST gateway in WEIR_TEST_HBASE. All
// tests share its table, so they use unique job names.
func HBase(t testing.TB) string {
	t.Helper()
	return external(t, "WEIR_TEST_HBASE")
}
