// Package pages reads the documentation, so that tests check and run the very text
// that users see. The tests in docs check all of it. What needs a server or a built
// program is run beside the code that it describes.
package pages

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Page is a Markdown file, or the code in a package's comment.
type Page struct {
	Path     string
	Headings []string
	Prose    []Snippet // each line that is not in a block, less its spans
	Spans    []Snippet // what the prose has in backticks
	Blocks   []Snippet
}

// A Snippet is a part of a page.
type Snippet struct {
	Path     string // from the root of the module
	Line     int
	Heading  string
	Language string // of a block
	Text     string
}

// String returns the snippet's place.
func (s Snippet) String() string { return fmt.Sprintf("%s:%d", s.Path, s.Line) }

// Root returns the module's folder.
func Root(t testing.TB) string {
	folder, err := os.Getwd()
	require.NoError(t, err)
	for {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			return folder
		}
		require.NotEqual(t, folder, filepath.Dir(folder), "the test is not running inside the module")
		folder = filepath.Dir(folder)
	}
}

// File returns a file's content. Its name is from the root of the module.
func File(t testing.TB, name string) string {
	content, err := os.ReadFile(filepath.Join(Root(t), name))
	require.NoError(t, err)
	return string(content)
}

// notOurs matches the folders of tools, of builds and of tests' data.
var notOurs = regexp.MustCompile(`^(\..+|bin|target|results|testdata)$`)

// Files returns the names of the module's files that have a suffix.
func Files(t testing.TB, suffix string) (names []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(Root(t)), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err == nil && entry.IsDir() && notOurs.MatchString(entry.Name()):
			return fs.SkipDir
		case strings.HasSuffix(name, suffix):
			names = append(names, name)
		}
		return err
	}))
	return names
}

// All returns every page.
func All(t testing.TB) (all []Page) {
	for _, name := range Files(t, ".md") {
		all = append(all, Markdown(t, name))
	}
	for _, name := range Files(t, ".go") {
		if page := packageComment(t, name); page.Blocks != nil {
			all = append(all, page)
		}
	}
	return all
}

// Code returns a page's blocks in one language under a heading. There must be some.
func Code(t testing.TB, name, heading, language string) (code string) {
	t.Helper()
	for _, block := range Markdown(t, name).Blocks {
		if block.Heading == heading && block.Language == language {
			code += block.Text
		}
	}
	require.NotEmpty(t, code, "%s has no %s block under %q", name, language, heading)
	return code
}

var (
	title = regexp.MustCompile(`^#+ (.*)`)
	span  = regexp.MustCompile("`([^`]+)`")
)

// Markdown reads one page. Code that is indented and not fenced is a block with no language.
func Markdown(t testing.TB, name string) Page {
	page, at, fenced, previous := Page{Path: name}, Snippet{Path: name}, false, ""
	for i, line := range strings.Split(File(t, name), "\n") {
		at.Line, at.Text = i+1, line
		language, isFence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case isFence && !fenced:
			page.Blocks = append(page.Blocks, Snippet{Path: name, Line: i + 2, Heading: at.Heading, Language: language})
			fenced = true
		case isFence:
			fenced = false
		case fenced:
			page.Blocks[len(page.Blocks)-1].Text += line + "\n"
		case previous == "" && strings.HasPrefix(line, "    "):
			page.Blocks = append(page.Blocks, at)
		default:
			if match := title.FindStringSubmatch(line); match != nil {
				at.Heading = match[1]
				page.Headings = append(page.Headings, at.Heading)
			}
			page.addProse(at)
		}
		previous = line
	}
	require.False(t, fenced, "%s ends inside a block", name)
	return page
}

func (p *Page) addProse(line Snippet) {
	text := line.Text
	line.Text = span.ReplaceAllString(text, "")
	p.Prose = append(p.Prose, line)
	for _, match := range span.FindAllStringSubmatch(text, -1) {
		line.Text = match[1]
		p.Spans = append(p.Spans, line)
	}
}

func packageComment(t testing.TB, name string) Page {
	page, files := Page{Path: name}, token.NewFileSet()
	file, err := parser.ParseFile(files, name, File(t, name), parser.PackageClauseOnly|parser.ParseComments)
	require.NoError(t, err)
	if file.Doc == nil {
		return page
	}
	inBlock := false
	for _, comment := range file.Doc.List {
		line, indented := strings.CutPrefix(comment.Text, "//\t")
		if indented && !inBlock {
			page.Blocks = append(page.Blocks, Snippet{Path: name, Line: files.Position(comment.Pos()).Line})
		}
		inBlock = indented || inBlock && line == "//"
		if indented {
			block := &page.Blocks[len(page.Blocks)-1]
			block.Text += line + "\n"
			block.Language = guessLanguage(block.Text)
		}
	}
	return page
}

var (
	likeShell = regexp.MustCompile(`(?m)^\s*(go |make |weir |scripts/)`)
	likeGo    = regexp.MustCompile(`\w\(|:=`)
)

// guessLanguage does not parse, so that broken code is not taken for a table.
func guessLanguage(code string) string {
	switch {
	case likeShell.MatchString(code):
		return "sh"
	case likeGo.MatchString(code):
		return "go"
	}
	return "text"
}
