package erased

import (
	"reflect"
	"slices"
	"sync"
)

// Weigh estimates the memory that the elements take, with what they refer to. It
// looks at only a few of them.
func (s Slice) Weigh() int { return s.len*s.size + s.Referred(fewSamples) }

const fewSamples = 8

// Referred estimates, from so many of the elements, the bytes that they all refer to.
func (s Slice) Referred(samples int) int {
	const depth = 4 // Following only so many references also ends a cycle.
	if s.len == 0 || !Refers(s.typ.Reflect()) {
		return 0
	}
	return referredByElements(s.Reflect(), samples, depth)
}

var refersByType sync.Map

// Refers reports whether a value of type t can point to other memory.
func Refers(t reflect.Type) bool {
	if known, ok := refersByType.Load(t); ok {
		return known.(bool)
	}
	refers := t.Kind() > reflect.Complex128 // past the booleans and numbers
	switch t.Kind() {
	case reflect.Array:
		refers = Refers(t.Elem())
	case reflect.Struct:
		refers = slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return Refers(f.Type) })
	}
	refersByType.Store(t, refers)
	return refers
}

func referredByElements(list reflect.Value, samples, depth int) (bytes int) {
	n := min(list.Len(), samples)
	for i := range n {
		bytes += referred(list.Index(i*list.Len()/n), depth)
	}
	return bytes * list.Len() / max(n, 1)
}

// referred estimates the bytes that v points to.
func referred(v reflect.Value, depth int) (bytes int) {
	if depth == 0 {
		return 0
	}
	switch v.Kind() {
	case reflect.String:
		return v.Len()
	case reflect.Slice:
		return v.Cap()*int(v.Type().Elem().Size()) + referredByElements(v, fewSamples, depth-1)
	case reflect.Array:
		return referredByElements(v, fewSamples, depth)
	case reflect.Pointer, reflect.Interface:
		return sizeOf(v.Elem(), depth-1)
	case reflect.Map:
		if entries := v.MapRange(); entries.Next() {
			return v.Len() * (sizeOf(entries.Key(), depth-1) + sizeOf(entries.Value(), depth-1))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			bytes += referred(v.Field(i), depth)
		}
	}
	return bytes
}

func sizeOf(v reflect.Value, depth int) int {
	if !v.IsValid() {
		return 0
	}
	return int(v.Type().Size()) + referred(v, depth)
}
