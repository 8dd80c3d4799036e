// Package erased holds slices whose element type is known only at run time.
//
// Go compiles a generic function, and every method of a generic type, again for
// each of a user's record types. Code that only moves records about takes a
// [Slice] instead, and so is compiled once. It costs one indirect call for a
// whole slice, and nothing for each record.
package erased

import (
	"iter"
	"reflect"
	"unsafe"
)

// A Type is an element type, with the few operations that must know it.
type Type interface {
	Reflect() reflect.Type
	make(length, capacity int) Slice
	copy(to, from Slice)
	pick(to, from Slice, indexes []int32)
	clear(Slice)
}

// TypeOf returns the type T.
func TypeOf[T any]() Type { return (*typeOf[T])(nil) }

type typeOf[T any] struct{}

func (*typeOf[T]) Reflect() reflect.Type           { return reflect.TypeFor[T]() }
func (*typeOf[T]) make(length, capacity int) Slice { return Of(make([]T, length, capacity)) }
func (*typeOf[T]) copy(to, from Slice)             { copy(*(*[]T)(to.pointer()), *(*[]T)(from.pointer())) }
func (*typeOf[T]) clear(s Slice)                   { clear(*(*[]T)(s.pointer())) }

func (*typeOf[T]) pick(to, from Slice, indexes []int32) {
	picked, all := *(*[]T)(to.pointer()), *(*[]T)(from.pointer())
	for i, index := range indexes {
		picked[i] = all[index]
	}
}

// A Slice is a Go slice of some type. Like one, it is a view of shared memory.
// The zero value is empty, and takes the type of what is first appended to it.
type Slice struct {
	// These three are laid out as a Go slice is.
	data     unsafe.Pointer
	len, cap int

	size int // of an element
	typ  Type
}

func (s *Slice) pointer() unsafe.Pointer { return unsafe.Pointer(s) }

// Of returns a view of s.
func Of[T any](s []T) Slice {
	return Slice{unsafe.Pointer(unsafe.SliceData(s)), len(s), cap(s), int(unsafe.Sizeof(*new(T))), (*typeOf[T])(nil)}
}

// As returns the Go slice that s is a view of. T must have the same underlying
// type as the elements, of which only the size is checked.
func As[T any](s Slice) []T {
	if s.cap > 0 && s.size != int(unsafe.Sizeof(*new(T))) {
		panic("erased: the slice has elements of another type")
	}
	return *(*[]T)(unsafe.Pointer(&s))
}

// Make is the built-in make. A large slice gets huge pages if the system has them.
func Make(t Type, length, capacity int) Slice {
	const hugePage = 2 << 20
	s := t.make(length, capacity)
	if bytes := capacity * s.size; bytes >= 2*hugePage {
		preferHugePages(unsafe.Slice((*byte)(s.data), bytes))
	}
	return s
}

// Len returns the number of elements.
func (s Slice) Len() int { return s.len }

// SetLen changes the number of elements, within the capacity.
func (s *Slice) SetLen(n int) {
	if uint(n) > uint(s.cap) {
		panic("erased: slice bounds out of range")
	}
	s.len = n
}

// Cap returns the capacity.
func (s Slice) Cap() int { return s.cap }

// Size returns the bytes of one element, without what it refers to.
func (s Slice) Size() int { return s.size }

// Type returns the type of the elements, which is nil for the zero value.
func (s Slice) Type() Type { return s.typ }

// Data returns the address of the first element.
func (s Slice) Data() unsafe.Pointer { return s.data }

// Reflect returns the slice as a value, whose elements can be set.
func (s Slice) Reflect() reflect.Value {
	if s.typ == nil {
		return reflect.ValueOf([]struct{}(nil))
	}
	return reflect.SliceAt(s.typ.Reflect(), s.data, s.len)
}

// Sub returns s[from:until].
func (s Slice) Sub(from, until int) Slice {
	if uint(until) > uint(s.cap) || uint(from) > uint(until) {
		panic("erased: slice bounds out of range")
	}
	if from < s.cap { // A pointer must not point past the end of its allocation.
		s.data = unsafe.Add(s.data, from*s.size)
	}
	s.len, s.cap = until-from, s.cap-from
	return s
}

// Chunks yields consecutive parts of up to n elements.
func (s Slice) Chunks(n int) iter.Seq[Slice] {
	return func(yield func(Slice) bool) {
		for from := 0; from < s.len; from += n {
			if !yield(s.Sub(from, min(from+n, s.len))) {
				return
			}
		}
	}
}

// Append returns append(s, more...).
func (s Slice) Append(more Slice) Slice {
	if more.len == 0 {
		return s
	}
	grown := s.extend(more.typ, more.len)
	more.typ.copy(grown.Sub(s.len, grown.len), more)
	return grown
}

// Pick appends the elements of from that are at indexes.
func (s Slice) Pick(from Slice, indexes []int32) Slice {
	if len(indexes) == 0 {
		return s
	}
	grown := s.extend(from.typ, len(indexes))
	from.typ.pick(grown.Sub(s.len, grown.len), from, indexes)
	return grown
}

// Concat returns the elements of all the parts. If there is one part, that is the result.
func Concat(parts []Slice) (all Slice) {
	if len(parts) == 1 {
		return parts[0]
	}
	n := 0
	for _, part := range parts {
		n += part.len
	}
	for _, part := range parts {
		if all.cap == 0 && part.len > 0 {
			all = Make(part.typ, 0, n)
		}
		all = all.Append(part)
	}
	return all
}

// extend returns s with n more elements, for the caller to set.
func (s Slice) extend(t Type, n int) Slice {
	if s.len+n <= s.cap {
		return s.Sub(0, s.len+n)
	}
	grown := t.make(s.len+n, max(s.len+n, s.cap+min(s.cap, s.cap/4+192))) // Large slices grow by less, as in append.
	t.copy(grown, s)
	return grown
}

// Clear sets the elements to zero.
func (s Slice) Clear() {
	if s.len > 0 {
		s.typ.clear(s)
	}
}
