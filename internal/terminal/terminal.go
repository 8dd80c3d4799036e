// Package terminal formats batches and users' text for people to read.
package terminal

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Heading returns the line that goes above a batch.
func Heading(id int64, t time.Time) string {
	return fmt.Sprintf("--- batch %d, %s ---", id, t.Format("2006-01-02 15:04:05.999"))
}

var plainWord = regexp.MustCompile(`^[\w./:][\w./:-]*$`)

// Quote returns text as one word of a command that is shown for a POSIX shell.
func Quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(Escape(text), "'", `'\''`) + "'"
}

// Escape returns text that cannot move the cursor or reorder a line: control
// characters other than tab become Go escapes, and invalid bytes U+FFFD.
func Escape(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
