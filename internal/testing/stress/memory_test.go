//go:build chaos && linux

package stress

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each job has about four times as much state as its process has memory, and is then started again
// on that, with keys that it has had before.
func TestStateLargerThanMemory(t *testing.T) {
	for _, limit := range []int{256, 1024} {
		for _, tr := range []trial{
			{Job: "short keys", Records: 80_000}, {Job: "TTL", Records: 50_000}, {Job: "timers", Records: 50_000}, {Job: "Dedupe", Records: 50_000},
			{Job: "values", Text: 1 << 10, Records: 4000}, {Job: "values", Text: mib, Records: 4},
			{Job: "record window", Text: 100, Records: 30_000}, {Job: "keyed window", Records: 50_000},
			{Job: "stuck watermark", Records: 100_000}, {Job: "sparse windows", Records: 4000},
		} {
			tr.Cap, tr.Records = limit, tr.Records*limit
			t.Run(fmt.Sprintf("%d/%s,%d", limit, tr.Job, tr.Text), func(t *testing.T) { outgrow(t, tr) })
		}
	}
}

func outgrow(t *testing.T, tr trial) {
	tr.Store = t.TempDir()
	assert.Equal(t, tr.Records, underCap(t, "growing", tr).Records)
	more := tr.Records / 10
	tr.Keys, tr.Records = tr.Records, tr.Records+more
	assert.Equal(t, more, underCap(t, "restarted", tr).Records)
}

func TestManyUnfinishedLines(t *testing.T) {
	underCap(t, "100 of 16 MiB", trial{Job: "sockets", Cap: 256, Size: 100, Records: 100, Text: 16 * mib})
}

func underCap(t *testing.T, what string, tr trial) outcome {
	t.Helper()
	o := tr.run(t)
	t.Logf("%s: %v", what, o)
	require.Empty(t, o.Err, what)
	assert.Less(t, o.PeakRSS/mib, tr.Cap, what)
	return o
}

// TestCostOfAKey takes the difference between two sizes, so that what a job needs
// anyway does not count.
func TestCostOfAKey(t *testing.T) {
	const keys = 1_000_000
	for _, job := range []string{"int keys", "short keys", "100-byte keys", "TTL", "timers", "Dedupe", "keyed window", "event-time panes"} {
		t.Run(job, func(t *testing.T) {
			t.Parallel()
			heap := func(records int) int {
				o := trial{Job: job, Cap: 4096, Records: records, Size: 3600, Weigh: true}.run(t)
				require.Empty(t, o.Err)
				return o.Heap
			}
			t.Logf("%d bytes a key", (heap(3*keys)-heap(keys))/(2*keys))
		})
	}
}
