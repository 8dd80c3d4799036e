package terminal_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/internal/terminal"
)

type named map[string]any

func (named) String() string { return "named" }

func TestSprintDiffersFromFmtOnlyWhereThatWouldOverflow(t *testing.T) {
	type ring struct{ next *ring }
	list, pointers, stringer := []any{nil}, &ring{}, named{}
	list[0], pointers.next, stringer["self"] = list, pointers, stringer
	for _, value := range []any{nil, 1, []byte{2}, map[int][]string{3: {"a"}}, pointers, stringer, []any{&list}} {
		assert.Equal(t, fmt.Sprint(value), terminal.Sprint(value))
	}
	for _, value := range []any{list, &list, struct{ hidden any }{stringer}} {
		assert.Contains(t, terminal.Sprint(value), "nested too deeply to show")
	}
}
