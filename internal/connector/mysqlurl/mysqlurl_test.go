package mysqlurl_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/connector/mysqlurl"
)

func TestAMalformedAddressIsRefusedWithoutItsPassword(t *testing.T) {
	for _, address := range []string{
		"user:secret@tcp(127.0.0.1)/db",
		"postgres://user:secret@127.0.0.1/db",
		"mysql://user:secret@127.0.0.1",
		"mysql://user:secret/db",
		"mysql://user:secret%@127.0.0.1/db",
		"mysql://user:1/secret@127.0.0.1/db",
		"mysql://user:secret@127.0.0.1/db?timeout=soon",
	} {
		_, err := mysqlurl.Open(address)
		require.Error(t, err, address)
		assert.NotContains(t, err.Error(), "secret")
	}
}
