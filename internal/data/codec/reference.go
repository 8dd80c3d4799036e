package codec

import (
	"fmt"
	"reflect"
)

// A reference identifies what a pointer, a slice or a map refers to.
type reference struct {
	address uintptr
	length  int
	of      reflect.Type
}

func referenceOf(v reflect.Value) reference {
	ref := reference{address: v.Pointer(), of: v.Type()}
	if v.Kind() == reflect.Slice {
		ref.length = v.Len()
	}
	return ref
}

// Depths count the references that lead from a value to one of its parts.
const (
	// usualDepth is how far a value is followed before it is suspected of a cycle.
	usualDepth = 128
	// maxDepth keeps writing and reading well within a goroutine's stack.
	maxDepth = 1 << 17
)

var errTooDeep = fmt.Errorf("a value is more than %d pointers, slices or maps deep; use a slice in place of a linked list", maxDepth)

// referenceCoder adds what pointers, slices and maps have in common to c: nil is
// null, and a value that has no end is an error.
func referenceCoder(c coder) coder {
	return coder{
		write: func(w *Writer, v reflect.Value) {
			if v.IsNil() {
				w.literal(cborNull)
				return
			}
			w.enter(v)
			if w.Err == nil {
				c.write(w, v)
			}
			w.leave(v)
		},
		read: func(r *Reader, v reflect.Value) {
			if r.accept(cborNull) {
				return
			}
			r.enter()
			if r.Err == nil {
				c.read(r, v)
			}
			r.depth--
		},
	}
}

func (w *Writer) enter(v reflect.Value) {
	w.depth++
	if w.depth <= usualDepth {
		return
	}
	if w.path == nil {
		w.path = map[reference]bool{}
	}
	ref := referenceOf(v)
	if w.path[ref] {
		w.fail(fmt.Errorf("a %v refers back to itself, so it cannot be stored or pass between shards; link by index or id instead", v.Type()))
	} else if w.depth > maxDepth {
		w.fail(errTooDeep)
	}
	w.path[ref] = true
}

func (w *Writer) leave(v reflect.Value) {
	if w.depth > usualDepth {
		delete(w.path, referenceOf(v))
	}
	w.depth--
}

func (r *Reader) enter() {
	r.depth++
	if r.depth > maxDepth {
		r.fail(errTooDeep)
	}
}
