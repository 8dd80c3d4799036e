package terminal

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEscapeLeavesNothingThatATerminalObeys(t *testing.T) {
	assert.Equal(t, "热搜 a\\b\t"+`\x1b[2J\r\n\u009b\u202e`+"\ufffd", Escape("热搜 a\\b\t\x1b[2J\r\n\u009b\u202e\x9b"))
}
