// These tests check every Markdown page and package comment against the code.
package docs_test

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/internal/testing/pages"
)

func TestBlocks(t *testing.T) {
	module := load(t)
	for _, page := range pages.All(t) {
		for _, block := range page.Blocks {
			t.Run(block.Language+"/"+block.String(), func(t *testing.T) { checkBlock(t, module, block) })
		}
	}
}

func checkBlock(t *testing.T, m *module, block pages.Snippet) {
	switch block.Language {
	case "go":
		m.typeCheck(t, block)
	case "sh": // TestCommands checks what it names
		output, err := exec.Command("bash", "-n", "-c", block.Text).CombinedOutput()
		assert.NoError(t, err, "%s", output)
		if slices.ContainsFunc(block.Commands(), func(c pages.Command) bool { return c.Words[0] == "weir" }) {
			checkATestRuns(t, block)
		}
	case "json":
		assert.JSONEq(t, block.Text, block.Text) // which parses it
	case "yaml":
		assert.YAMLEq(t, block.Text, block.Text)
	case "sql", "redis", "conf":
		checkATestRuns(t, block)
	case "ruby": // for HBase's shell, which the tests' server lacks
		for _, name := range regexp.MustCompile(`'(\w+)'`).FindAllStringSubmatch(block.Text, -1) {
			assert.True(t, strings.Contains(sources(t, "state/hbasestore", ".go"), `"`+name[1]), "the store has no %s", name[0])
		}
	case "text":
	default:
		t.Errorf("no test checks the language %q; fence the block as go or sh, or as text if it is output", block.Language)
	}
}

// checkATestRuns looks for the test that gives a block to a server.
func checkATestRuns(t *testing.T, block pages.Snippet) {
	for _, name := range pages.Files(t, "_test.go") {
		code := pages.File(t, name)
		if strings.Contains(code, strconv.Quote(block.Path)) && strings.Contains(code, strconv.Quote(block.Heading)) {
			return
		}
	}
	t.Errorf("no test runs this; have one call pages.Code(t, %q, %q, %q)", block.Path, block.Heading, block.Language)
}

var (
	link        = regexp.MustCompile(`\]\(([^)#]*)(?:#([^)]*))?\)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinks(t *testing.T) {
	for _, page := range pages.All(t) {
		for _, line := range page.Prose {
			for _, match := range link.FindAllStringSubmatch(line.Text, -1) {
				if !strings.Contains(match[1], "://") {
					t.Run(line.String(), func(t *testing.T) { checkLink(t, page.Path, match[1], match[2]) })
				}
			}
		}
	}
}

func checkLink(t *testing.T, from, to, anchor string) {
	target := from
	if to != "" {
		target = path.Join(path.Dir(from), to)
	}
	if !checkExists(t, target) || anchor == "" {
		return
	}
	var anchors []string
	for _, heading := range pages.Markdown(t, target).Headings {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	assert.Contains(t, anchors, anchor, "in %s", target)
}

func checkExists(t *testing.T, name string) bool {
	_, err := os.Stat(filepath.Join(pages.Root(t), name))
	return assert.NoError(t, err)
}

// sources returns the files with a suffix in a folder and below it, as one text.
func sources(t *testing.T, folder, suffix string) string {
	var all strings.Builder
	for _, name := range pages.Files(t, suffix) {
		if folder == "." || strings.HasPrefix(name, folder+"/") {
			all.WriteString(pages.File(t, name))
		}
	}
	return all.String()
}
