package file

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSafeOrderVacatesANameBeforeReusingIt(t *testing.T) {
	assert.Equal(t,
		[]move{{"log.2", "log.3"}, {"log.1", "log.2"}, {"log", "log.1"}},
		safeOrder([]move{{"log", "log.1"}, {"log.2", "log.3"}, {"log.1", "log.2"}}))

	swap := []move{{"a", "b"}, {"b", "a"}}
	assert.ElementsMatch(t, swap, safeOrder(swap))
}
