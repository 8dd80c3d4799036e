//go:build real

package testserver

import "testing"

// Logrotate returns the path of the program in WEIR_TEST_LOGROTATE.
func Logrotate(t testing.TB) string {
	t.Helper()
	return external(t, "WEIR_TEST_LOGROTATE")
}
