package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/pages"
)

func TestTheDocsNameOnlyCommandsAndFlagsThatExist(t *testing.T) {
	for _, c := range pages.Commands(t) {
		if c.Words[0] != "weir" || len(c.Words) == 1 {
			continue
		}
		t.Run(c.String(), func(t *testing.T) {
			cmd, args, err := new(app).rootCommand().Find(c.Words[1:])
			require.NoError(t, err)
			cmd.InitDefaultHelpFlag()
			if cmd.HasSubCommands() && len(args) > 0 {
				assert.True(t, strings.HasPrefix(args[0], "-"), "%s has no command %s", cmd.CommandPath(), args[0])
			}
			for _, arg := range args {
				if name, isFlag := strings.CutPrefix(arg, "--"); isFlag {
					assert.NotNil(t, cmd.Flag(name), "%s has no flag %s", cmd.CommandPath(), arg)
				}
			}
		})
	}
}
