//go:build chaos && linux

package stress

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOutgrowingMemory(t *testing.T) {
	for _, limit := range []int{256, 1024} {
		for _, tr := range []trial{
			{Job: "short keys"}, {Job: "values", Text: 1 << 10}, {Job: "values", Text: mib},
			{Job: "record window", Text: 100}, {Job: "keyed window"}, {Job: "stuck watermark"}, {Job: "sparse windows"},
		} {
			tr.Cap = limit
			t.Run(fmt.Sprintf("%d/%s,%d", limit, tr.Job, tr.Text), func(t *testing.T) { outgrow(t, tr) })
		}
	}
}

func outgrow(t *testing.T, tr trial) {
	tr.Store, tr.Records = t.TempDir(), math.MaxInt/2
	full := underCap(t, "growing", tr)
	require.True(t, full.OutOfMemory, full.Err)
	assert.Contains(t, full.Err, `"hoard"`)
	again := underCap(t, "again", tr)
	assert.True(t, again.OutOfMemory, again.Err)

	roomier := tr
	roomier.Cap, roomier.Records = 3*tr.Cap, full.Records+again.Records+1
	assert.Empty(t, underCap(t, "with more memory", roomier).Err)

	tr = nearTheLimit(t, tr, recordsAtLimit(t, full))
	tr.Keys, tr.Records = tr.Records, tr.Records+1
	if !strings.Contains(tr.Job, "window") && tr.Job != "stuck watermark" {
		tr.Records *= 3 // changes every key twice, which brings a snapshot
	}
	assert.Empty(t, underCap(t, "restarted there", tr).Err)
}

// nearTheLimit leaves a checkpoint of 90% of some records, or if those were still
// too many, of 90% of that.
func nearTheLimit(t *testing.T, tr trial, records int) trial {
	for tr.Records = records; ; {
		tr.Store, tr.Records = t.TempDir(), tr.Records*9/10
		if o := underCap(t, "at 90%", tr); !o.OutOfMemory {
			require.Empty(t, o.Err)
			return tr
		}
	}
}

func TestManyUnfinishedLines(t *testing.T) {
	assert.Empty(t, underCap(t, "100 of 16 MiB", trial{Job: "sockets", Cap: 256, Size: 100, Records: 100, Text: 16 * mib}).Err)
}

func underCap(t *testing.T, what string, tr trial) outcome {
	t.Helper()
	o := tr.run(t)
	reason, _, _ := strings.Cut(o.Err, ", and most")
	t.Logf("%-17s %v %s", what+":", o, reason[strings.LastIndex(reason, ":")+1:])
	assert.Less(t, o.PeakRSS/mib, tr.Cap, what)
	return o
}

func recordsAtLimit(t *testing.T, full outcome) int {
	var grown, limit int
	_, figures, _ := strings.Cut(full.Err, "it needs")
	_, err := fmt.Sscanf(figures, " %d MiB, past the limit of %d", &grown, &limit)
	require.NoError(t, err)
	return full.Records * limit / grown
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
