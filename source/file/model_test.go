//go:build unix

package file_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/source/file"
)

var histories = flag.Int("histories", 100, "how many random histories of a log to follow")

// A history is a log that is written and rotated at random, under a job that looks,
// stops and dies between any two steps of that.
type history struct {
	*rig
	random                                   *rand.Rand
	copies, compresses, delays, dates, holes bool

	out       *os.File
	buffered  string
	written   []string
	rotations int
}

func TestEveryLineOfARotatedLogIsReadOnce(t *testing.T) {
	for seed := range uint64(*histories) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			pattern := []string{"app.log", "app.log*", "."}[random.IntN(3)]
			following(t, file.Follow(pattern), func(r *rig) {
				flip := func() bool { return random.IntN(2) == 0 }
				h := &history{rig: r, random: random, copies: flip(), compresses: flip(), delays: flip(), dates: flip(), holes: flip()}
				h.live()
				surplus := map[string]int{}
				for _, line := range r.finish() {
					surplus[line]++
				}
				for _, line := range h.written {
					surplus[line]--
				}
				maps.DeleteFunc(surplus, func(_ string, n int) bool { return n == 0 })
				story := fmt.Sprintf("%s\n%s", pattern, r.logged())
				require.Zero(r.t, len(surplus), "%.200s\n%s", fmt.Sprint(surplus), story)
				require.Zero(r.t, r.losses, story)
			})
		})
	}
}

func (h *history) live() {
	h.reopen()
	h.start()
	for range 6 {
		for range h.random.IntN(3) {
			h.step("write", h.print)
		}
		h.rotate()
	}
	h.flush(len(h.buffered))
	if h.done == nil {
		h.start()
	}
}

// step does one thing to the files, and perhaps one to the job.
func (h *history) step(name string, do func()) {
	do()
	fmt.Fprintln(h.rig, name, h.sizes())
	switch action := h.random.IntN(10); {
	case action < 4:
	case h.done == nil:
		h.start()
	case action < 7:
		h.poll()
	case action == 7:
		h.pass(time.Second)
	case action == 8:
		h.stop()
	default:
		h.kill(h.random.IntN(3))
	}
}

// sizes lists the folder, for the story of a failure.
func (h *history) sizes() (files []string) {
	entries, _ := os.ReadDir(".")
	for _, entry := range entries {
		info, _ := entry.Info()
		files = append(files, fmt.Sprint(entry.Name(), ":", info.Size()))
	}
	return files
}

func (h *history) reopen() {
	mode := os.O_WRONLY | os.O_CREATE
	if !h.holes {
		mode |= os.O_APPEND
	}
	out, err := os.OpenFile("app.log", mode, 0o600)
	require.NoError(h.t, err)
	h.t.Cleanup(func() { out.Close() })
	h.out.Close()
	h.out = out
}

// print may keep a part of its last line back, as a buffered writer does.
func (h *history) print() {
	for range 1 + h.random.IntN(1<<h.random.IntN(8)) {
		line := fmt.Sprintf("this is line %d", len(h.written))
		h.written, h.buffered = append(h.written, line), h.buffered+line+"\n"
	}
	kept := []int{0, 5 + h.random.IntN(8)}[h.random.IntN(2)] // enough that no two generations begin alike
	h.flush(max(len(h.buffered)-kept, strings.Index(h.buffered, "\n")+1))
}

func (h *history) flush(n int) {
	_, err := h.out.WriteString(h.buffered[:n])
	require.NoError(h.t, err)
	h.buffered = h.buffered[n:]
}

func (h *history) rotate() {
	if h.compresses && h.delays && h.rotations > 0 {
		h.archive(h.generation(1))
	}
	for age := h.rotations; age > 0 && !h.dates; age-- {
		suffix := map[bool]string{true: ".gz"}[h.compresses]
		h.step("shift", func() { h.move(h.generation(age)+suffix, h.generation(age+1)+suffix) })
	}
	h.rotations++
	if h.copies {
		h.inParts("copy", h.generation(1), h.contents("app.log"))
		h.step("truncate", func() { h.truncate("app.log") })
	} else {
		h.step("rename", func() { h.move("app.log", h.generation(1)) })
		h.step("create", func() { h.write("app.log") })
		h.step("reopen", func() { h.flush(len(h.buffered)); h.reopen() })
	}
	if h.compresses && !h.delays {
		h.archive(h.generation(1))
	}
}

func (h *history) generation(age int) string {
	if h.dates {
		return fmt.Sprintf("app.log-202603%02d", h.rotations+1-age)
	}
	return fmt.Sprint("app.log.", age)
}

func (h *history) archive(name string) {
	h.inParts("compress", name+".gz", gzipped(h.contents(name)))
	h.step("unlink", func() { h.remove(name) })
}

func (h *history) inParts(step, name, data string) {
	cut := h.random.IntN(len(data) + 1)
	h.step(step, func() { add(h.t, name, data[:cut]) })
	h.step(step, func() { add(h.t, name, data[cut:]) })
}
