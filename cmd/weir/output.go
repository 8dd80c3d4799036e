package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/terminal"
)

// print writes a result to stdout: data with --json, and otherwise text.
func (a *app) print(data any, text string) error {
	if a.json {
		text = toJSON(data) + "\n"
	}
	_, err := fmt.Fprint(a.stdout, text)
	return err
}

func (a *app) printTable(t *table) error { return a.print(t, t.String()) }

// toJSON returns one line, with no character that a terminal would act on.
func toJSON(value any) string {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return toJSON(fmt.Sprint(value)) // The value is NaN or an infinity.
	}
	return controls.ReplaceAllStringFunc(strings.TrimSuffix(line.String(), "\n"), func(r string) string {
		return fmt.Sprintf(`\u%04x`, []rune(r)[0])
	})
}

var (
	// controls matches the control characters that the JSON encoder leaves unescaped.
	controls = regexp.MustCompile(`[\x7f-\x9f\x{61c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)
	// login matches a password, since an error may quote an address that was typed in the wrong place.
	login = regexp.MustCompile(`(://)\S*@|(?i)(password=)[^&\s"]*`)
)

// say writes a message to stderr.
func (a *app) say(message string) {
	for line := range strings.SplitSeq(strings.TrimSpace(message), "\n") {
		fmt.Fprintln(a.stderr, terminal.Escape(login.ReplaceAllString(line, "$1$2…")))
	}
}

func (a *app) note(format string, args ...any) { a.say("note: " + fmt.Sprintf(format, args...)) }

// progress returns a function that reports on long work, at most once a second.
func (a *app) progress() func(format string, args ...any) {
	last := a.now()
	return func(format string, args ...any) {
		if now := a.now(); now.Sub(last) >= time.Second {
			last = now
			a.say(fmt.Sprintf(format, args...))
		}
	}
}

// A noteHandler prints what the library logs as notes.
type noteHandler struct{ *app }

func (noteHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (h noteHandler) WithAttrs([]slog.Attr) slog.Handler             { return h }
func (h noteHandler) WithGroup(string) slog.Handler                  { return h }

func (h noteHandler) Handle(_ context.Context, r slog.Record) error {
	message := r.Message
	for attr := range r.Attrs {
		message += fmt.Sprintf(" (%s: %v)", attr.Key, attr.Value)
	}
	h.note("%s", message)
	return nil
}

// list returns names quoted and joined, or none if there are none.
func list(names []string, none string) string {
	if len(names) == 0 {
		return none
	}
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(name)
	}
	return strings.Join(quoted, ", ")
}

func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// A size is a number of bytes, which JSON gives exactly.
type size int

func (s size) String() string {
	for i, unit := range []string{"GiB", "MiB", "KiB"} {
		if scale := size(1) << (30 - 10*i); s >= scale {
			return fmt.Sprintf("%.1f %s", float64(s)/float64(scale), unit)
		}
	}
	return fmt.Sprintf("%d B", int(s))
}

// timeCell returns a stored time as a table's cell, which is empty for zero.
func timeCell(nanoseconds int64) any {
	if nanoseconds == 0 {
		return nil
	}
	return time.Unix(0, nanoseconds)
}
