package flow

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/engine/worker"
)

// NewSite returns a site for an operator, at the user's code that is adding it.
func NewSite(operator string) *worker.Site {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for {
		frame, more := frames.Next()
		if !more || !buildsGraphs(frame.Function) {
			file := path.Join(path.Base(path.Dir(frame.File)), path.Base(frame.File))
			return &worker.Site{Operator: operator, Place: fmt.Sprintf("%s:%d", file, frame.Line)}
		}
	}
}

var module = strings.TrimSuffix(reflect.TypeFor[Graph]().PkgPath(), "internal/flow")

// buildsGraphs reports whether a function, given by its full name, is one of ours.
func buildsGraphs(function string) bool {
	return slices.ContainsFunc([]string{"stream.", "internal/flow.", "internal/operator/"}, func(prefix string) bool {
		return strings.HasPrefix(function, module+prefix)
	})
}

// NamedSite is [NewSite] for an operator that the checkpoint knows by name.
func (g *Graph) NamedSite(operator, name string) *worker.Site {
	site := NewSite(operator)
	site.Name = name
	if name == "" {
		g.Refusef(site, "it needs a name, by which the checkpoint finds it")
	} else if other := g.names[name]; other != nil {
		g.Refusef(site, "the name is taken by %v; choose another", other)
	}
	g.names[name] = site
	return site
}

// Named returns the site that has a name, or nil.
func (g *Graph) Named(name string) *worker.Site { return g.names[name] }
