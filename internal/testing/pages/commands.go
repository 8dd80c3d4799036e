package pages

import (
	"regexp"
	"strings"
	"testing"
)

// A Command is one simple command of a shell block or a span.
type Command struct {
	Snippet
	// Words have lost their quotes, and the variables that were set before them.
	// Nothing is expanded.
	Words []string
	// Input is what an echo pipes into the command.
	Input string
}

var (
	shellToken = regexp.MustCompile(`#.*|[\n|&;]|(?:'[^']*'|"[^"]*"|\\\||[^\s'"|&;])+`)
	quoted     = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
	assignment = regexp.MustCompile(`^[A-Z_]+=`)
)

// Commands splits a snippet as a shell would.
func (s Snippet) Commands() (commands []Command) {
	next := Command{Snippet: s}
	for _, word := range shellToken.FindAllString(strings.ReplaceAll(s.Text, "\\\n", " ")+"\n", -1) {
		switch ends := strings.Contains("\n|&;", word); {
		case ends && next.Words != nil:
			commands = append(commands, next)
			words := next.Words
			next = Command{Snippet: s}
			if word == "|" && words[0] == "echo" {
				next.Input = strings.Join(words[1:], " ") + "\n"
			}
		case ends, word[0] == '#', next.Words == nil && assignment.MatchString(word):
		default:
			next.Words = append(next.Words, quoted.ReplaceAllString(word, "$1$2"))
		}
	}
	return commands
}

// Commands returns the commands of every shell block, and every span as if it were one.
func Commands(t testing.TB) (commands []Command) {
	for _, page := range All(t) {
		for _, block := range page.Blocks {
			if block.Language == "sh" {
				commands = append(commands, block.Commands()...)
			}
		}
		for _, span := range page.Spans {
			commands = append(commands, span.Commands()...)
		}
	}
	return commands
}
