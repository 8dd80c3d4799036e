package simulation

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	repeats   = flag.Int("repeats", 200, "how many seeded schedules each scenario runs twice")
	tracesOut = flag.String("traces", "", "a `file` to write their traces to, instead of comparing them")
)

// The second run is in another process, whose hash seeds differ from this one's.
func TestASeedRepeatsExactly(t *testing.T) {
	t.Parallel()
	own := append(onBatchTime.traces(t), onEventTime(t).traces(t)...)
	if *tracesOut != "" {
		require.NoError(t, os.WriteFile(*tracesOut, []byte(strings.Join(own, "\n\n")), 0o600))
		return
	}
	others := tracesOfAnotherProcess(t)
	require.Len(t, others, len(own))
	for i := range own {
		require.Equal(t, own[i], others[i])
	}
}

// traces returns, for each seed, every call, fault and output, with its time.
func (s scenario) traces(t *testing.T) (traces []string) {
	calls := s.undisturbedCalls(t)
	for _, seed := range seeds(*repeats) {
		w := seeded(seed, calls)
		require.NoError(t, s.simulate(t, w), w)
		traces = append(traces, w.String())
	}
	return traces
}

func tracesOfAnotherProcess(t *testing.T) []string {
	program, err := os.Executable()
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "traces")
	output, err := exec.CommandContext(t.Context(), program, "-test.run=^"+t.Name()+"$", "-traces="+path,
		fmt.Sprint("-test.short=", testing.Short()), fmt.Sprint("-seed=", *firstSeed), fmt.Sprint("-repeats=", *repeats)).CombinedOutput()
	require.NoError(t, err, "%s", output)
	traces, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.Split(string(traces), "\n\n")
}
