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
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// A Codec writes, reads and copies values of one type. It is safe for
// concurrent use.
type Codec[T any] struct {
	// Schema describes the type as it is stored.
	Schema Schema
	// Write appends a value in a form that marks its own end.
	Write func(*Writer, T)
	// Read returns the next value, which shares no memory with the input.
	Read func(*Reader) T
	// Clone returns a copy that shares no memory with the value. It keeps cycles.
	Clone func(T) T
	// Mutable is set if a plain copy of a value can be changed through the
	// original, as a map or a slice can.
	Mutable bool

	detach detachFunc
	// writeAt, unless it is nil, is Write without the allocation of a copy.
	writeAt func(*Writer, *T)
}

// Detach replaces each value with a clone of it.
func (c *Codec[T]) Detach(values []T) {
	for i := 0; c.detach != nil && i < len(values); i++ {
		c.detach.detach(&values[i])
	}
}

// WriteAll is Write for each value.
func (c *Codec[T]) WriteAll(w *Writer, values []T) {
	for i := range values {
		if c.writeAt != nil {
			c.writeAt(w, &values[i])
		} else {
			c.Write(w, values[i])
		}
	}
}

// For returns the codec of T, or the reason why T cannot be stored.
func For[T any]() (*Codec[T], error) {
	t := reflect.TypeFor[T]()
	found, err := inspect(t)
	if err != nil {
		return nil, err
	}
	c := &Codec[T]{Schema: found.schema, Mutable: found.mutable}
	detach := detacher(t, map[reflect.Type]*detachFunc{})
	c.Clone, c.detach = cloner[T](detach), detach
	if !c.useDirect(t) {
		c.useCBOR(coders{}.of(t))
	}
	return c, nil
}

// ForKey is [For] with a key's extra duty: a value that is read back must
// equal the one that was written.
func ForKey[K comparable]() (*Codec[K], error) {
	c, err := For[K]()
	if err != nil {
		return nil, err
	}
	t := reflect.TypeFor[K]()
	if found, _ := inspect(t); found.mutable || found.hasTime {
		return nil, fmt.Errorf("%v holds a pointer, a time.Time or a type that marshals itself, so it might not equal itself after a restart; "+
			"use numbers and strings, such as a time's UnixNano", t)
	}
	write, floats := c.Write, slices.ContainsFunc(slices.Collect(maps.Values(c.Schema)), func(kind string) bool { return strings.HasPrefix(kind, "float") })
	c.writeAt = nil
	c.Write = func(w *Writer, key K) {
		if key != key { // true of a NaN
			w.fail(fmt.Errorf("a key of type %v holds a NaN, which equals nothing; filter such records out", t))
		}
		if floats {
			key = withPlainZeros(key)
		}
		write(w, key)
	}
	return c, nil
}

// withPlainZeros replaces each -0 with the 0 that it equals, so that equal keys
// have equal bytes.
func withPlainZeros[K any](key K) K {
	eachFloat(reflect.ValueOf(&key).Elem(), func(f reflect.Value) {
		if f.CanSet() && f.Float() == 0 {
			f.SetZero()
		}
	})
	return key
}

// useDirect picks a direct encoding by kind, so that named types get one too.
func (c *Codec[T]) useDirect(t reflect.Type) bool {
	switch zero := reflect.Zero(t); {
	case marshalsItself(t):
		return false
	case t.Kind() == reflect.String:
		c.Write = func(w *Writer, v T) { w.Text(reflect.ValueOf(&v).Elem().String()) }
		c.Read = func(r *Reader) (v T) { reflect.ValueOf(&v).Elem().SetString(string(r.Blob())); return v }
	case t == reflect.TypeFor[[]byte]():
		c.Write = func(w *Writer, v T) { w.byteSlice(reflect.ValueOf(&v).Elem().Bytes()) }
		c.Read = func(r *Reader) (v T) { reflect.ValueOf(&v).Elem().SetBytes(r.byteSlice()); return v }
	case t.Kind() == reflect.Bool:
		c.Write = func(w *Writer, v T) { w.Bool(reflect.ValueOf(&v).Elem().Bool()) }
		c.Read = func(r *Reader) (v T) { reflect.ValueOf(&v).Elem().SetBool(r.Bool()); return v }
	case zero.CanInt():
		c.Write = func(w *Writer, v T) { w.Int(reflect.ValueOf(&v).Elem().Int()) }
		c.Read = func(r *Reader) (v T) { reflect.ValueOf(&v).Elem().SetInt(r.Int()); return v }
	case zero.CanUint():
		c.Write = func(w *Writer, v T) { w.Uint(reflect.ValueOf(&v).Elem().Uint()) }
		c.Read = func(r *Reader) (v T) { reflect.ValueOf(&v).Elem().SetUint(r.Uint()); return v }
	case zero.CanFloat():
		c.Write = func(w *Writer, v T) { w.Float(reflect.ValueOf(&v).Elem().Float()) }
		c.Read = func(r *Reader) (v T) { reflect.ValueOf(&v).Elem().SetFloat(r.Float()); return v }
	case t == reflect.TypeFor[struct{}]():
		c.Write = func(w *Writer, _ T) { w.Blob([]byte{emptyMap}) }
		c.Read = func(r *Reader) (v T) { r.Blob(); return v }
	default:
		return false
	}
	return true
}

const emptyMap = 0xa0 // the CBOR of a struct with no fields

// useCBOR stores each value as a blob of CBOR.
func (c *Codec[T]) useCBOR(item *coder) {
	writeAt := func(w *Writer, v *T) {
		start := len(w.Bytes)
		item.write(w, reflect.ValueOf(v).Elem())
		w.makeBlob(start)
	}
	c.writeAt, c.Write = writeAt, func(w *Writer, v T) { writeAt(w, &v) }
	c.Read = func(r *Reader) (v T) {
		r.withinBlob(func() { item.read(r, reflect.ValueOf(&v).Elem()) })
		return v
	}
}

func cloner[T any](detach detachFunc) func(T) T {
	if clone, ok := any(strings.Clone).(func(T) T); ok {
		return clone
	}
	if detach == nil {
		return func(v T) T { return v }
	}
	return func(v T) T {
		detach.detach(&v)
		return v
	}
}
