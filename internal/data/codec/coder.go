package codec

import (
	"reflect"
	"slices"

	"github.com/fxamacker/cbor/v2"
)

// A coder writes and reads the values of one type as CBOR. Values must be
// addressable, and read takes one that is zero.
//
// The CBOR library is left only the types that marshal themselves. For the rest
// it confuses nil, empty and zero, and follows a cycle until the process dies.
type coder struct {
	write func(*Writer, reflect.Value)
	read  func(*Reader, reflect.Value)
}

// coders has the coder of each type met so far, so that a recursive type ends.
type coders map[reflect.Type]*coder

// of returns the coder of a type that has passed inspection. It is not ready for
// use until the outermost call has returned.
func (known coders) of(t reflect.Type) *coder {
	if known[t] == nil {
		known[t] = new(coder)
		*known[t] = known.build(t)
		if implements[cbor.Unmarshaler](t) { // even if it does not marshal itself
			known[t].read = readByLibrary
		}
	}
	return known[t]
}

func (known coders) build(t reflect.Type) coder {
	switch kind := t.Kind(); {
	case t == timeType:
		return coder{writeTime, readTime}
	case marshalsItself(t):
		return coder{writeByLibrary, readByLibrary}
	case kind == reflect.Struct:
		return known.structCoder(t)
	case kind == reflect.Pointer:
		return referenceCoder(pointerCoder(known.of(t.Elem())))
	case kind == reflect.Map:
		return referenceCoder(known.mapCoder(t))
	case kind == reflect.Slice:
		return referenceCoder(known.listCoder(t))
	case kind == reflect.Array:
		return known.listCoder(t)
	}
	return scalarCoder(t)
}

func writeByLibrary(w *Writer, v reflect.Value) { w.marshal(v.Addr().Interface()) }
func readByLibrary(r *Reader, v reflect.Value)  { r.unmarshal(v.Addr().Interface()) }

// pointerCoder writes a pointer as its target. Where that would read as nil, as a
// nil slice or the zero time would, a tag says that the pointer is there.
func pointerCoder(target *coder) coder {
	return coder{
		write: func(w *Writer, v reflect.Value) {
			start := len(w.Bytes)
			target.write(w, v.Elem())
			if item := w.Bytes[start:]; hasPrefix(item, cborNull) || hasPrefix(item, cborIndirection) {
				w.Bytes = slices.Insert(w.Bytes, start, []byte(cborIndirection)...)
			}
		},
		read: func(r *Reader, v reflect.Value) {
			r.accept(cborIndirection)
			v.Set(reflect.New(v.Type().Elem()))
			target.read(r, v.Elem())
		},
	}
}

// listCoder is for slices and arrays.
func (known coders) listCoder(t reflect.Type) coder {
	if t.Elem().Kind() == reflect.Uint8 {
		return coder{writeBytes, readBytes}
	}
	element := known.of(t.Elem())
	return coder{
		write: func(w *Writer, v reflect.Value) {
			w.head(majorArray, uint64(v.Len()))
			for i := 0; i < v.Len() && w.Err == nil; i++ {
				element.write(w, v.Index(i))
			}
		},
		read: func(r *Reader, v reflect.Value) {
			r.resize(v, r.count(majorArray))
			for i := 0; i < v.Len() && r.Err == nil; i++ {
				element.read(r, v.Index(i))
			}
		},
	}
}

func writeBytes(w *Writer, v reflect.Value) { w.item(majorBytes, v.Bytes()) }

func readBytes(r *Reader, v reflect.Value) {
	data := r.item(majorBytes)
	r.resize(v, len(data))
	copy(v.Bytes(), data)
}

// resize gives a nil slice n elements, or checks that an array has them.
func (r *Reader) resize(list reflect.Value, n int) {
	switch {
	case list.Kind() == reflect.Array:
		r.check(list.Len() == n)
	case n == 0:
		list.Set(reflect.MakeSlice(list.Type(), 0, 0))
	default:
		list.Grow(n) // which saves an allocation over MakeSlice
		list.SetLen(n)
		list.SetCap(n)
	}
}

func (r *Reader) check(fits bool) {
	if !fits {
		r.fail(errMismatch)
	}
}
