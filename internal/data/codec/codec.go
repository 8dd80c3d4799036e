// Package codec turns keys and state into bytes and back, with no code written
// for the type.
//
// Strings, byte slices, booleans and numbers have direct encodings. Everything
// else is canonical CBOR, which follows a field's cbor or json tag. A type
// that implements encoding.BinaryMarshaler and BinaryUnmarshaler is stored
// through them. A time.Time keeps its instant and its offset, but not its
// zone's name. Nil, empty and zero stay apart. A type that would not come back
// whole is refused, and a value that would not, such as a cycle, fails when it is
// written.
package codec

import (
	"reflect"
	"strings"
)

// A Codec writes, reads and copies values of one type. It is safe for
// concurrent use.
type Codec[T any] struct {
	// Schema describes the type as it is stored.
	Schema Schema
	// Mutable is set if a plain copy of a value can be changed through the
	// original, as a map or a slice can.
	Mutable bool
	// Untyped does the work, and also takes whole slices.
	Untyped *Untyped
}

// For returns the codec of T, or the reason why T cannot be stored.
func For[T any]() (*Codec[T], error) { return typed[T](Of(reflect.TypeFor[T]())) }

// ForKey is [For] with the checks of [OfKey].
func ForKey[K comparable]() (*Codec[K], error) { return typed[K](OfKey(reflect.TypeFor[K]())) }

func typed[T any](u *Untyped, err error) (*Codec[T], error) {
	return &Codec[T]{u.Schema, u.Mutable, u}, err
}

// Write appends a value in a form from which its end can be told.
func (c *Codec[T]) Write(w *Writer, v T) {
	if c.Untyped.encoding == asCBOR { // Only this case needs the value on the heap.
		c.Untyped.writeCBOR(w, reflect.ValueOf(new(v)).Elem())
	} else {
		c.Untyped.writeDirect(w, reflect.ValueOf(&v).Elem())
	}
}

// Read returns the next value, which shares no memory with the input.
func (c *Codec[T]) Read(r *Reader) (v T) {
	if c.Untyped.encoding == asCBOR {
		onHeap := new(T)
		c.Untyped.readCBOR(r, reflect.ValueOf(onHeap).Elem())
		return *onHeap
	}
	c.Untyped.readDirect(r, reflect.ValueOf(&v).Elem())
	return v
}

// Clone returns a copy that shares no memory with the value. It keeps cycles.
func (c *Codec[T]) Clone(v T) T {
	switch {
	case c.Untyped.detach == nil:
		return v
	case c.Untyped.encoding == asString:
		text := reflect.ValueOf(&v).Elem()
		text.SetString(strings.Clone(text.String()))
		return v
	}
	return deepCopy(c.Untyped.detach, v)
}

func deepCopy[T any](detach detachFunc, v T) T {
	clone := new(v)
	if target := reflect.ValueOf(clone).Elem(); !detach(target, copying{}) {
		*clone = v
		detach.detachGraph(target)
	}
	return *clone
}

// Unshare returns a function that makes a value safe to change. That copies only
// what is mutable, and cannot copy a type that has no codec.
func Unshare[T any]() func(T) T {
	u, _ := Of(reflect.TypeFor[T]())
	return func(v T) T {
		if !u.Mutable || u.detach == nil {
			return v
		}
		return deepCopy(u.detach, v)
	}
}
