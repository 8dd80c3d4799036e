package docs_test

import (
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/pages"
)

// The tests of cmd/weir and of the examples also try their own command lines.
func TestCommands(t *testing.T) {
	for _, c := range pages.Commands(t) {
		if program := c.Words[0]; program == "make" || program == "go" || strings.HasPrefix(program, "scripts/") {
			t.Run(c.String(), func(t *testing.T) { checkCommand(t, c.Words) })
		}
	}
}

func checkCommand(t *testing.T, words []string) {
	if len(words) == 0 || strings.HasPrefix(words[0], "scripts/") && !checkExists(t, words[0]) {
		return
	}
	switch program, args := words[0], words[1:]; {
	case program == "make":
		checkMake(t, args)
	case program == "scripts/with-servers":
		checkCommand(t, args)
	case program == "scripts/kafka-tool" && len(args) > 0:
		checkMatches(t, pages.File(t, program), `(?m)^`+args[0]+`\)`, "scripts/kafka-tool has no tool "+args[0])
	case program == "go":
		checkGo(t, args)
	}
}

func checkMake(t *testing.T, args []string) {
	makefile := pages.File(t, "Makefile")
	for _, arg := range args {
		name, value, isVariable := strings.Cut(arg, "=")
		if !isVariable {
			checkMatches(t, makefile, `(?m)^`+name+`:`, "the Makefile has no target "+name)
			continue
		}
		checkMatches(t, makefile, `\$\(`+name+`\)`, "the Makefile has no variable "+name)
		if user := regexp.MustCompile(` go (run \S+) \$\(` + name + `\)`).FindStringSubmatch(makefile); user != nil {
			checkGo(t, strings.Fields(user[1]+" "+value))
		}
	}
}

var (
	testFlags = sync.OnceValues(exec.Command("go", "help", "testflag").Output)
	picks     = map[string]string{"-run": "Test", "-bench": "Benchmark", "-list": "", "-fuzz": ""} // flag → what its pattern names
)

// checkGo checks a command's package, its flags, and the tests that it picks.
func checkGo(t *testing.T, args []string) {
	i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "./") })
	if i < 0 {
		return
	}
	folder := path.Clean(strings.TrimSuffix(args[i], "..."))
	if !checkExists(t, folder) {
		return
	}
	code := sources(t, folder, ".go") + sources(t, path.Join(path.Dir(folder), "internal/cli"), ".go")
	help, err := testFlags()
	require.NoError(t, err)
	for i, arg := range args {
		flag, _, _ := strings.Cut(arg, "=")
		prefix, isPick := picks[flag]
		switch {
		case len(flag) < 2 || flag[0] != '-':
		case isPick && i+1 < len(args):
			checkPicks(t, code, prefix, args[i+1])
		case args[0] == "test" && (flag == "-tags" || flag == "-race" || regexp.MustCompile(`\t`+flag+`\s`).Match(help)):
		default:
			checkMatches(t, code, `flags?\.\w+\((&[\w.]+, )?"`+flag[1:]+`"`, folder+" has no flag "+flag)
		}
	}
}

func checkPicks(t *testing.T, code, prefix, pattern string) {
	pattern, _, _ = strings.Cut(pattern, "/")
	for name := range strings.SplitSeq(strings.ReplaceAll(pattern, `\|`, "|"), "|") {
		if name != "^$" && name != "NAME" {
			checkMatches(t, code, `(?m)^func `+prefix+`\w*`+strings.Trim(name, "^$"), "no test or benchmark matches "+name)
		}
	}
}

// checkMatches is assert.Regexp for a text that is too long to print.
func checkMatches(t *testing.T, text, pattern, complaint string) {
	t.Helper()
	assert.True(t, regexp.MustCompile(pattern).MatchString(text), complaint)
}
