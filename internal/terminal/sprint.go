package terminal

import (
	"fmt"
	"reflect"
)

// deepest is the deepest nesting of maps, slices and structs that is shown.
const deepest = 1000

// Sprint is fmt.Sprint for a user's value. Fmt follows a map or a slice that
// holds itself until the stack overflows, so such a value is only described.
func Sprint(value any) string {
	if tooDeep(reflect.ValueOf(value), 0) {
		return fmt.Sprintf("<%T nested too deeply to show>", value)
	}
	return fmt.Sprint(value)
}

// tooDeep reports whether v is nested too deeply to print. It looks only where fmt would: it
// follows no pointer but the outermost, and does not enter a value that formats itself.
func tooDeep(v reflect.Value, depth int) bool {
	switch kind := v.Kind(); {
	case !canNest(kind) || formatsItself(v):
		return false
	case depth > deepest:
		return true
	case kind == reflect.Pointer:
		return depth == 0 && tooDeep(v.Elem(), 1)
	case kind == reflect.Interface:
		return tooDeep(v.Elem(), depth)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if tooDeep(v.Field(i), depth+1) {
				return true
			}
		}
	case canNest(v.Type().Elem().Kind()):
		for _, element := range v.Seq2() {
			if tooDeep(element, depth+1) {
				return true
			}
		}
	}
	return false
}

func canNest(kind reflect.Kind) bool {
	switch kind {
	case reflect.Pointer, reflect.Interface, reflect.Struct, reflect.Map, reflect.Slice, reflect.Array:
		return true
	}
	return false
}

func formatsItself(v reflect.Value) bool {
	if v.CanInterface() {
		switch v.Interface().(type) {
		case fmt.Formatter, fmt.Stringer, error:
			return true
		}
	}
	return false
}
