package monitor

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
)

// The folder uplot holds version 1.6.32 of the npm package, unchanged.
//
//go:embed page uplot
var files embed.FS

// assets returns a route for each embedded file, by its base name.
func assets() map[string]http.Handler {
	routes := map[string]http.Handler{}
	names, _ := fs.Glob(files, "*/*") // The pattern is valid.
	for _, name := range names {
		routes[path.Base(name)] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.ServeFileFS(w, r, files, name)
		})
	}
	routes[""] = routes["index.html"]
	return routes
}
