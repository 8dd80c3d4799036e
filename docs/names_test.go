package docs_test

import (
	"go/types"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/internal/testing/pages"
)

var (
	selector = regexp.MustCompile(`(?:^|[\s(\[{*&])((?:[a-z]\w*|[A-Z]+[a-z]\w*)(?:\.[A-Z]\w*)+)`) // stream.Config.Once
	bareName = regexp.MustCompile(`^[*.]?([A-Z]+[a-z]\w*)(?:$|\()`)                               // ReduceByKey
	ourPath  = regexp.MustCompile(`^(?:bench|cmd|docs|examples|internal|scripts|sink|source|state|stream)/[\w./-]*$`)
)

func TestNames(t *testing.T) {
	m := load(t)
	scope := m.check(t, pages.File(t, preamble)).Scope().Child(0) // the file's, which has the imports
	code := sources(t, ".", ".go")
	for _, page := range pages.All(t) {
		for _, span := range page.Spans {
			for _, match := range selector.FindAllStringSubmatch(span.Text, -1) {
				t.Run("selector/"+span.String(), func(t *testing.T) {
					assert.True(t, m.has(scope, strings.Split(match[1], ".")), "neither Weir nor %s has %s", preamble, match[1])
				})
			}
			// A name by itself may be Spark's, which a comment then gives as well.
			if match := bareName.FindStringSubmatch(span.Text); match != nil && span.Path != "bench/peers/README.md" {
				t.Run("bare/"+span.String(), func(t *testing.T) {
					assert.True(t, strings.Contains(code, match[1]), "no Go file mentions %s", match[1])
				})
			}
			if ourPath.MatchString(span.Text) && span.Text != "bench/results" { // which a run makes
				t.Run("path/"+span.String(), func(t *testing.T) { checkExists(t, span.Text) })
			}
		}
	}
}

// has reports whether a selector resolves. It starts with a name from the preamble,
// one of Weir's packages, or a type that one of the public ones has.
func (m *module) has(preamble *types.Scope, names []string) bool {
	_, declared := preamble.LookupParent(names[0], 0)
	starts := []types.Object{declared}
	for _, pkg := range m.packages {
		if pkg.Name() == names[0] {
			starts = append(starts, types.NewPkgName(0, nil, pkg.Name(), pkg))
		} else if !strings.Contains(pkg.Path(), "/internal/") {
			starts = append(starts, pkg.Scope().Lookup(names[0]))
		}
	}
	return slices.ContainsFunc(starts, func(object types.Object) bool {
		for _, name := range names[1:] {
			object = member(object, name)
		}
		return object != nil
	})
}

func member(of types.Object, name string) types.Object {
	switch of := of.(type) {
	case nil:
		return nil
	case *types.PkgName:
		return of.Imported().Scope().Lookup(name)
	}
	object, _, _ := types.LookupFieldOrMethod(of.Type(), true, nil, name)
	return object
}
