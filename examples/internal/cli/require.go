package cli

import (
	"flag"
	"fmt"
	"strings"
)

// Require ends the program unless a flag has a value that starts with prefix.
func (a *App) Require(name, prefix string) {
	if value := flag.Lookup(name).Value.String(); value == "" || !strings.HasPrefix(value, prefix) {
		a.Exit(fmt.Errorf("this example needs -%s %s…; -help has the details", name, prefix))
	}
}
