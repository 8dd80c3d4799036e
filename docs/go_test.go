package docs_test

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/pages"
)

const (
	modulePath = "github.com/weirstream/weir/"
	preamble   = "docs/testdata/preamble.go"
)

var exports = sync.OnceValues(func() (map[string]string, error) {
	return listExports("../cluster", "../monitor", "../sink/...", "../source/...", "../state/...", "../stream/...", "../text")
})

// listExports maps packages, and all that they import, to their export data. It builds
// as the tests were built, so that they are in the cache.
func listExports(packages ...string) (map[string]string, error) {
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	list := exec.Command("go", "list", fmt.Sprint("-race=", race), "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}")
	list.Args = append(list.Args, packages...)
	list.Stderr = os.Stderr
	output, err := list.Output()
	files := map[string]string{}
	for line := range strings.Lines(string(output)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[path] = file
	}
	return files, err
}

// A module is the types of Weir's packages.
type module struct {
	files    *token.FileSet
	importer types.Importer
	packages []*types.Package
}

func load(t *testing.T) *module {
	exports, err := exports()
	require.NoError(t, err)
	m := &module{files: token.NewFileSet()}
	m.importer = importer.ForCompiler(m.files, "gc", func(path string) (io.ReadCloser, error) {
		if file := exports[path]; file != "" {
			return os.Open(file)
		}
		more, err := listExports(path) // one that only a block imports
		if err != nil {
			return nil, err
		}
		return os.Open(more[path])
	})
	for path := range exports {
		if strings.HasPrefix(path, modulePath) {
			pkg, err := m.importer.Import(path)
			require.NoError(t, err)
			m.packages = append(m.packages, pkg)
		}
	}
	return m
}

var (
	declaresPackage  = regexp.MustCompile(`(?m)^package `)
	declaresFunction = regexp.MustCompile(`(?m)^func [\w(]`)
)

// typeCheck checks a block after the preamble, unless it is a whole file. The functions
// of CONTRIBUTING.md are for package stream instead.
func (m *module) typeCheck(t *testing.T, block pages.Snippet) {
	code := fmt.Sprintf("\n//line %v\n%s", block, block.Text)
	switch {
	case declaresPackage.MatchString(code):
		m.check(t, code)
	case !declaresFunction.MatchString(code):
		m.check(t, pages.File(t, preamble)+"func _() error {"+code+"return nil }")
	case block.Path != "CONTRIBUTING.md":
		m.check(t, pages.File(t, preamble)+code)
	default:
		stream, err := build.ImportDir("../stream", 0)
		require.NoError(t, err)
		var files []string
		for _, name := range stream.GoFiles {
			files = append(files, "//line stream/"+name+":1\n"+pages.File(t, "stream/"+name))
		}
		m.check(t, append(files, "package stream"+code)...)
	}
}

var unused = regexp.MustCompile(`(declared|imported( as \w+)?) and not used`)

// check type-checks the files of one package. Variables and imports may be unused.
func (m *module) check(t *testing.T, sources ...string) *types.Package {
	var files []*ast.File
	for _, source := range sources {
		file, err := parser.ParseFile(m.files, "", source, parser.SkipObjectResolution)
		require.NoError(t, err)
		files = append(files, file)
	}
	config := types.Config{Importer: m.importer, Error: func(err error) {
		if !unused.MatchString(err.Error()) {
			t.Errorf("%v (names that a block does not declare are in %s)", err, preamble)
		}
	}}
	pkg, _ := config.Check("snippet", m.files, files, nil)
	return pkg
}
