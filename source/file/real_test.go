//go:build real && unix

package file_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/source/file"
)

func TestRealLogrotate(t *testing.T) {
	program := testserver.Logrotate(t)
	for _, mode := range []string{
		"create", "nocreate", "create,compress", "create,compress,delaycompress", "create,dateext", "create,dateext,compress,delaycompress",
		"copytruncate", "copytruncate,compress", "copytruncate,compress,delaycompress", "copytruncate,dateext,compress", "create,compress,extension .log",
	} {
		for _, pattern := range []string{"logs/app.log", "logs"} {
			t.Run(mode+" "+pattern, func(t *testing.T) {
				bothWays(t, file.Follow(pattern), func(r *rig, pause, resume func()) {
					want := numbered(6000)
					r.write("logs/app.log", "first")
					r.start()
					for i, part := range slices.Collect(slices.Chunk(want, 1000)) {
						r.write("logs/app.log", part[:400]...)
						if i%3 != 2 { // the third rotation follows the second unseen
							r.poll()
							pause()
						}
						r.write("logs/app.log", part[400:]...)
						r.logrotate(program, mode, i)
						if i%3 != 1 {
							resume()
						}
					}
					r.expect(append([]string{"first"}, want...)...)
				})
			})
		}
	}
}

// logrotate forces a rotation, on a day of its own if names have dates.
func (r *rig) logrotate(program, mode string, day int) {
	log, err := filepath.Abs("logs/app.log")
	require.NoError(r.t, err)
	config := fmt.Sprintf("%q {\nrotate 4\ndateformat -202603%02d\n%s\n}\n", log, day+1, strings.ReplaceAll(mode, ",", "\n"))
	require.NoError(r.t, os.WriteFile("config", []byte(config), 0o600))
	output, err := exec.Command(program, "--force", "--state", "state", "config").CombinedOutput()
	require.NoError(r.t, err, string(output))
}
