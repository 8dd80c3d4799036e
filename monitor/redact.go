package monitor

import (
	"regexp"
	"strings"
)

const (
	quoted       = `\\?"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`
	assigned     = `\\?["']?\s*[=:]\s*`
	longestError = 2000
)

// secrets match a credential between two groups that are kept.
var secrets = []*regexp.Regexp{
	regexp.MustCompile(`(://)\S*(@)`),                                     // a URL's userinfo
	regexp.MustCompile(`()[^\s"':]*:/?(?:[^/\s]\S*)?(@(?:\w+\(|\w*/\w))`), // a MySQL DSN
	regexp.MustCompile(`(?i)((?:authorization|cookie)` + assigned + `)(?:` + quoted + `|[^\r\n]+)()`),
	regexp.MustCompile(`(?i)(\b(?:bearer|basic)\s+)[\w.~+/=-]{8,}()`),
	regexp.MustCompile(`(?i)((?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|\bsig|signature|(?:api|access|account|secret|private)[_-]?key)` +
		assigned + `)(?:` + quoted + `|\S+)()`),
}

// redact returns an error's text with no credential in a form that it knows.
// Where it cannot tell how far one goes, it hides too much.
func redact(err error) string {
	if err == nil {
		return ""
	}
	text := err.Error()
	for _, secret := range secrets {
		text = secret.ReplaceAllString(text, "${1}***${2}")
	}
	if len(text) > longestError {
		return strings.ToValidUTF8(text[:longestError], "") + "…"
	}
	return text
}
