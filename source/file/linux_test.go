//go:build linux

package file_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/internal/connector/lines/linestest"
	"github.com/weirstream/weir/source/file"
)

func TestHalfALineWaitsForAsLongAsItsWriterHasTheFileOpen(t *testing.T) {
	following(t, file.Follow("log"), func(r *rig) {
		out := r.open("log")
		fmt.Fprint(out, "a\nhel")
		r.start()
		r.pass(6 * time.Minute)
		assert.Contains(t, r.logged(), "open for writing")
		fmt.Fprint(out, "lo\n")
		r.expect("a", "hello")
	})
}

func TestFollowingOnceLeavesHalfALineForTheNextRun(t *testing.T) {
	config := inFolder(t, nil)
	config.Once = true
	out := (&rig{t: t}).open("log")
	fmt.Fprint(out, "a\nhel")
	assert.Equal(t, []string{"a"}, linestest.Start(t, file.Follow("log"), config).Finish())
	fmt.Fprint(out, "lo\n")
	assert.Equal(t, []string{"hello"}, linestest.Start(t, file.Follow("log"), config).Finish())
}
