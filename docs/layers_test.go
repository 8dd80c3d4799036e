package docs_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/pages"
)

var (
	quotedPath = regexp.MustCompile("`([a-z/]+)`")
	corePath   = regexp.MustCompile(`^(stream|internal/(flow|operator|engine|checkpoint|shard|data))\b`)
	// These two lie among the core, but are a connector and a part of the weir tool.
	edgePath = regexp.MustCompile(`/(kafkashuffle|offsetcsv)$`)
)

// layers returns the row of each package in the architecture's table.
func layers(t *testing.T) map[string]int {
	_, section, _ := strings.Cut(pages.File(t, "docs/architecture.md"), "\n## Packages\n")
	section, _, _ = strings.Cut(section, "\n## ")
	rows := map[string]int{}
	for row, line := range strings.Split(section, "\n") {
		if cells := strings.Split(line, "|"); len(cells) > 2 {
			for _, match := range quotedPath.FindAllStringSubmatch(cells[1], -1) {
				rows[match[1]] = row
			}
		}
	}
	require.Contains(t, rows, "stream")
	return rows
}

func TestImportsRunDownTheTableOfPackages(t *testing.T) {
	const module = "github.com/weirstream/weir/"
	listed, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	require.NoError(t, err)
	rows := layers(t)
	for line := range strings.Lines(string(listed)) {
		paths := strings.Fields(line)
		importer := strings.TrimPrefix(paths[0], module)
		if rows[importer] == 0 {
			assert.False(t, corePath.MatchString(importer) && !edgePath.MatchString(importer), "the table lacks %s", importer)
			continue
		}
		for _, path := range paths[1:] {
			if imported, ours := strings.CutPrefix(path, module); ours {
				assert.Greater(t, rows[imported], rows[importer], "%s imports %s, which is not below it", importer, imported)
			}
		}
	}
}
