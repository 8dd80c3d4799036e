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

// Each of secrets matches a credential, with a group before it and a group after it that are kept.
var secrets = []*regexp.Regexp{
	regexp.MustCompile(`(://)\S*(@)`),                                     // a URL's userinfo
	regexp.MustCompile(`()[^\s"':]*:/?(?:[^/\s]\S*)?(@(?:\w+\(|\w*/\w))`), // a MySQL DSN
	regexp.MustCompile(`(?i)((?:authorization|cookie)` + assigned + `)(?:` + quoted + `|[^\r\n]+)()`),
	regexp.MustCompile(`(?i)(\b(?:bearer|basic)\s+)[\w.~+/=-]{8,}()`),
	regexp.MustCompile(`(?i)((?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|\bsig|signature|(?:api|access|account|secret|private)[_-]?key)` +
		assigned + `)(?:` + quoted + `|\S+)()`),
}

// redact returns an error's text with every credential that it recognises hidden. Where it cannot
// tell how far a credential goes, it errs by hiding too much.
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
