package codec

import (
	"reflect"
	"strings"

	"github.com/weirstream/weir/internal/data/erased"
)

// A detachFunc replaces all that a settable value refers to with copies. It
// returns false if it gave up, because the value is too deep to copy as a tree.
type detachFunc func(reflect.Value, copying) bool

// copying is how far a copy has gone.
type copying struct {
	depth int
	// graph is nil while the value is copied as a tree, which is faster, and gives
	// parts that were shared a copy each, as a checkpoint does.
	graph *graphCopy
}

// A graphCopy copies each reference once, so it keeps cycles. It does not recurse,
// so a list may be of any length.
type graphCopy struct {
	copies  map[reference]reflect.Value
	pending []func()
}

// detachGraph is for a value that is too deep to copy as a tree.
func (f detachFunc) detachGraph(v reflect.Value) {
	g := &graphCopy{copies: map[reference]reflect.Value{}}
	f(v, copying{graph: g})
	for len(g.pending) > 0 {
		fill := g.pending[0]
		g.pending = g.pending[1:]
		fill()
	}
}

func (f detachFunc) apply(v reflect.Value, c copying) bool { return f == nil || f(v, c) }

// detacher returns the detachFunc of t, or nil if t refers to nothing. Known
// holds the types met so far, so that a recursive type ends.
func detacher(t reflect.Type, known map[reflect.Type]*detachFunc) detachFunc {
	if f, ok := known[t]; ok {
		return func(v reflect.Value, c copying) bool { return (*f)(v, c) }
	}
	known[t] = new(detachFunc)
	defer delete(known, t)
	*known[t] = newDetacher(t, known)
	return *known[t]
}

func newDetacher(t reflect.Type, known map[reflect.Type]*detachFunc) detachFunc {
	switch {
	case t == timeType:
		return detachTime
	case isPlainValue(t), !erased.Refers(t):
		return nil
	case marshalsItself(t) && !isScalar(t):
		return detachByMarshalling
	}
	switch t.Kind() {
	case reflect.String:
		return func(v reflect.Value, _ copying) bool { v.SetString(strings.Clone(v.String())); return true }
	case reflect.Struct:
		return structDetacher(t, known)
	case reflect.Array:
		return elementsDetacher(detacher(t.Elem(), known))
	case reflect.Slice:
		return sliceCopier(elementsDetacher(detacher(t.Elem(), known))).detach
	case reflect.Pointer:
		return pointerCopier(detacher(t.Elem(), known)).detach
	case reflect.Map:
		return mapCopier(detacher(t.Key(), known), detacher(t.Elem(), known)).detach
	}
	return nil
}

func structDetacher(t reflect.Type, known map[reflect.Type]*detachFunc) detachFunc {
	fields := make([]detachFunc, t.NumField())
	for i := range fields {
		fields[i] = detacher(t.Field(i).Type, known)
	}
	return func(v reflect.Value, c copying) bool {
		for i, detach := range fields {
			if !detach.apply(v.Field(i), c) {
				return false
			}
		}
		return true
	}
}

func elementsDetacher(element detachFunc) detachFunc {
	if element == nil {
		return nil
	}
	return func(v reflect.Value, c copying) bool {
		for i := range v.Len() {
			if !element(v.Index(i), c) {
				return false
			}
		}
		return true
	}
}

// detachTime drops the monotonic reading, as a checkpoint does.
func detachTime(v reflect.Value, _ copying) bool {
	t := timeIn(v)
	*t = t.Round(0)
	return true
}

// detachByMarshalling leaves a value that cannot be marshalled as it is. That
// fails again when it is written.
func detachByMarshalling(v reflect.Value, _ copying) bool {
	fresh := reflect.New(v.Type())
	data, err := encoder.Marshal(v.Addr().Interface())
	if err == nil && decoder.Unmarshal(data, fresh.Interface()) == nil {
		v.Set(fresh.Elem())
	}
	return true
}
