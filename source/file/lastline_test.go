package file_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/source/file"
)

func TestAFileWithNoFinalNewlineIsReadOnceItIsQuiet(t *testing.T) {
	following(t, file.Follow("."), func(r *rig) {
		r.start()
		add(t, "_new", `{"report":0}`)
		r.move("_new", "report")
		r.pass(4 * time.Second)
		assert.Empty(t, r.lines())
		r.pass(3 * time.Second)
		assert.Equal(t, []string{`{"report":0}`}, r.lines())

		add(t, "report", "\r\n"+`{"report":1}`+"\n")
		r.expect(`{"report":0}`, `{"report":1}`)
	})
}

func TestALineThatGrowsAfterItWasReadIsNeverCutInTwo(t *testing.T) {
	following(t, file.Follow("log"), func(r *rig) {
		add(t, "log", "first\n"+`{"report":`)
		r.start()
		r.pass(7 * time.Second)
		add(t, "log", "0}\nnext\n")
		r.poll()
		r.kill(1)
		r.expect("first", `{"report":`, `{"report":0}`, "next")
		assert.Contains(t, r.logged(), "read again, whole")
	})
}

func TestAGrowingLogsLastLineWaitsFarLonger(t *testing.T) {
	following(t, file.Follow("log"), func(r *rig) {
		r.write("log", "a")
		r.start()
		add(t, "log", "hel")
		r.pass(4 * time.Minute)
		add(t, "log", "lo\nlast")
		r.pass(6 * time.Minute)
		r.expect("a", "hello", "last")
	})
}
