//go:build real

package examples_test

import (
	"testing"

	"github.com/weirstream/weir/internal/testing/testserver"
)

func TestEveryStoreIsExactAfterKills(t *testing.T) {
	t.Parallel()
	for name, address := range map[string]func(testing.TB) string{
		"folder":    testing.TB.TempDir,
		"Redis":     testserver.Redis,
		"MySQL":     testserver.MySQL,
		"Postgres":  testserver.Postgres,
		"ZooKeeper": testserver.ZooKeeper,
		"HBase":     testserver.HBase,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			totalsAreExactAfterKills(t, growingFile, address(t))
		})
	}
}

// This is not among the others because it sets the AWS variables, which a parallel test cannot.
func TestS3IsExactAfterKills(t *testing.T) {
	totalsAreExactAfterKills(t, growingFile, testserver.S3(t))
}
