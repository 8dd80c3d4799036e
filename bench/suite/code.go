package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode/utf8"
)

// code is the Go toolchain's own source, repeated as often as it takes.
var code = recipe{"code-" + runtime.Version(), func() (func(int) string, error) {
	lines, err := toolchainLines()
	return func(i int) string { return lines[i%len(lines)] }, err
}}

func toolchainLines() (lines []string, err error) {
	root, err := output(context.Background(), "go", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	source := os.DirFS(filepath.Join(root, "src"))
	err = fs.WalkDir(source, ".", func(path string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() || filepath.Ext(path) != ".go" {
			return err
		}
		text, err := fs.ReadFile(source, path)
		lines = appendNormalized(lines, string(text))
		return err
	})
	if err == nil && len(lines) == 0 {
		return nil, fmt.Errorf("%s holds no Go source", root)
	}
	return lines, err
}

// appendNormalized makes text that every contestant splits alike: single spaces
// between words, and no empty line, invalid UTF-8 or byte order mark.
func appendNormalized(lines []string, text string) []string {
	for line := range strings.Lines(text) {
		line = strings.Join(strings.Fields(line), " ")
		if line != "" && utf8.ValidString(line) && !strings.Contains(line, "\ufeff") {
			lines = append(lines, line)
		}
	}
	return lines
}
