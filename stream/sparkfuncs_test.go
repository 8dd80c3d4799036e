package stream_test

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/weirstream/weir/stream"
)

// These are the users' functions that the recorded cases name.

func splitAtSpaces(line string) []string {
	return strings.FieldsFunc(line, func(r rune) bool { return r == ' ' })
}

var mapFns = map[string]func(string) string{
	"bang": func(s string) string { return s + "!" },
	"first": func(s string) string {
		_, size := utf8.DecodeRuneInString(s)
		return s[:size]
	},
}

var pairFns = map[string]func(string) (string, int){
	"one": func(s string) (string, int) { return s, 1 },
	"len": func(s string) (string, int) { return s, len(s) },
	"digits": func(s string) (key string, sum int) {
		for _, r := range s {
			if '0' <= r && r <= '9' {
				sum += int(r - '0')
			}
		}
		key, _, _ = strings.Cut(s, "=")
		return key, sum
	},
}

var reduceFns = map[string]func(int, int) int{"sum": stream.Sum[int], "max": func(a, b int) int { return max(a, b) }}

var valueFns = map[string]func(int, int) int{"add": stream.Sum[int], "mul": func(a, b int) int { return a * b }}

func noneOneOrTwo(v int) []int { return []int{v, v + 1}[:max(v, -v)%3] }

var updateFns = map[string]func([]int, int, bool) (int, bool){
	"sum": addUp,
	"below5": func(values []int, old int, _ bool) (int, bool) {
		total, _ := addUp(values, old, true)
		return total, total < 5
	},
	"dropIdle": func(values []int, old int, _ bool) (int, bool) {
		total, _ := addUp(values, old, true)
		return total, len(values) > 0
	},
	"decay": func(values []int, old int, _ bool) (int, bool) {
		total, _ := addUp(values, old/2, true)
		return total, total != 0
	},
	"age": func(values []int, old int, _ bool) (int, bool) {
		if len(values) > 0 {
			return 0, true
		}
		return old + 1, true
	},
}

type mean struct{ Sum, Count int }

func newMean(v int) mean             { return mean{v, 1} }
func (m mean) add(v int) mean        { return m.merge(newMean(v)) }
func (m mean) merge(other mean) mean { return mean{m.Sum + other.Sum, m.Count + other.Count} }
func (m mean) String() string        { return fmt.Sprintf("%d/%d", m.Sum, m.Count) }

func both(v int, hasV bool, w int, hasW bool) string {
	side := func(n int, has bool) any {
		if has {
			return n
		}
		return "none"
	}
	return fmt.Sprintf("(%v,%v)", side(v, hasV), side(w, hasW))
}

func bothLists(vs, ws []int) string { return fmt.Sprintf("(%s,%s)", list(vs), list(ws)) }
