package codec

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A field is one of a struct's, as it is stored.
type field struct {
	reflect.StructField
	tag     string // its cbor tag, or else its json tag
	name    string
	options []string
	// embedded is set if it has a name neither in the code nor in its tag.
	embedded bool
}

// fieldsOf lists a struct's fields, with those of an embedded struct in its place.
func fieldsOf(t reflect.Type) (fields []field) {
	for declared := range t.Fields() {
		tag := cmp.Or(declared.Tag.Get("cbor"), declared.Tag.Get("json"))
		parts := strings.Split(tag, ",")
		f := field{declared, tag, cmp.Or(parts[0], declared.Name), parts[1:], declared.Anonymous && parts[0] == ""}
		if !f.embedded || f.Type.Kind() != reflect.Struct || marshalsItself(f.Type) {
			fields = append(fields, f)
			continue
		}
		for _, inner := range fieldsOf(f.Type) {
			inner.Index = slices.Concat(f.Index, inner.Index)
			fields = append(fields, inner)
		}
	}
	return fields
}

// key returns the field's name as CBOR.
func (f field) key() string {
	var w Writer
	if n, err := strconv.ParseInt(f.name, 10, 64); err == nil && slices.Contains(f.options, "keyasint") {
		w.integer(n)
	} else {
		w.item(majorText, f.name)
	}
	return string(w.Bytes)
}

// omitsZero reports whether the field's tag leaves its zero value out. The library
// decides, since the rule depends on the type, and the bytes of a key must not change.
func (f field) omitsZero() bool {
	alone := reflect.StructOf([]reflect.StructField{{Name: "F", Type: f.Type, Tag: f.Tag}})
	data, _ := encoder.Marshal(reflect.New(alone).Interface()) // a failure recurs when the field is written
	return slices.Equal(data, []byte{emptyMap})
}

// A structCoder writes a struct as a map, in the order of its keys' bytes.
type structCoder []fieldCoder

type fieldCoder struct {
	*coder
	key   string
	index []int
	// omitsZero is nil if the tag has no such option.
	omitsZero func() bool
	hasFloats bool
}

func (known coders) structCoder(t reflect.Type) coder {
	var s structCoder
	for _, f := range fieldsOf(t) {
		c := fieldCoder{coder: known.of(f.Type), key: f.key(), index: f.Index}
		if slices.Contains(f.options, "omitempty") || slices.Contains(f.options, "omitzero") {
			eachFloat(reflect.Zero(f.Type), func(reflect.Value) { c.hasFloats = true })
			c.omitsZero = sync.OnceValue(f.omitsZero) // not now, as a type's zero value may not marshal
		}
		s = append(s, c)
	}
	slices.SortFunc(s, func(a, b fieldCoder) int { return strings.Compare(a.key, b.key) })
	return coder{s.write, s.read}
}

// isOmitted holds only for a zero value, which is what a missing field reads as.
// An empty slice is written, whatever its tag says.
func (f *fieldCoder) isOmitted(v reflect.Value) bool {
	if f.omitsZero == nil {
		return false
	}
	v = v.FieldByIndex(f.index)
	return v.IsZero() && (!f.hasFloats || !hasNegative(v)) && f.omitsZero()
}

func (s structCoder) write(w *Writer, v reflect.Value) {
	kept := len(s)
	for i := range s {
		if s[i].isOmitted(v) {
			kept--
		}
	}
	w.head(majorMap, uint64(kept))
	for i := range s {
		if f := &s[i]; kept == len(s) || !f.isOmitted(v) {
			w.literal(f.key)
			f.write(w, v.FieldByIndex(f.index))
		}
	}
}

// read passes over fields that the struct lacks, as a later release may add to a manifest.
func (s structCoder) read(r *Reader, v reflect.Value) {
	next := 0
	for n := r.count(majorMap); n > 0 && r.Err == nil; n-- {
		i := s.accept(r, next)
		if i < 0 {
			r.skip() // its key
			r.skip() // its value
			continue
		}
		s[i].read(r, v.FieldByIndex(s[i].index))
		next = i + 1
	}
}

// accept consumes the key of a field and returns its index, or -1. Keys nearly
// always come in order, so it tries the likely one first.
func (s structCoder) accept(r *Reader, likely int) int {
	if likely < len(s) && r.accept(s[likely].key) {
		return likely
	}
	return slices.IndexFunc(s, func(f fieldCoder) bool { return r.accept(f.key) })
}

// hasNegative finds a -0, which [reflect.Value.IsZero] takes for zero.
func hasNegative(v reflect.Value) (found bool) {
	eachFloat(v, func(f reflect.Value) { found = found || math.Signbit(f.Float()) })
	return found
}

// eachFloat calls f with the floats that are within v itself.
func eachFloat(v reflect.Value, f func(reflect.Value)) {
	switch v.Kind() {
	case reflect.Float32, reflect.Float64:
		f(v)
	case reflect.Struct:
		for i := range v.NumField() {
			eachFloat(v.Field(i), f)
		}
	case reflect.Array:
		for i := range v.Len() {
			eachFloat(v.Index(i), f)
		}
	}
}
