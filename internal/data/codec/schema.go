package codec

import (
	"cmp"
	"encoding"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/weirstream/weir/internal/data/erased"
)

// A Schema lists every part of a type by its path, with the part's kind:
//
//	"": "struct", ".Sum": "int64", ".Tags": "slice", ".Tags[]": "string"
//
// Type names and field order play no part, so both are free to change.
type Schema map[string]string

// Reads returns nil if a type with schema s can read all that was written with
// stored, and otherwise the first difference. Added fields read as zero.
func (s Schema) Reads(stored Schema) error {
	for _, path := range slices.Sorted(maps.Keys(stored)) {
		part := "field " + strings.TrimPrefix(path, ".")
		if !strings.HasPrefix(path, ".") {
			part = strings.TrimSpace("the type " + path)
		}
		switch now, was := s[path], stored[path]; now {
		case was:
		case "":
			return fmt.Errorf("%s is stored, but has been removed or renamed", part)
		default:
			return fmt.Errorf("%s is stored as %s, but is now %s", part, was, now)
		}
	}
	return nil
}

// An inspection is what a walk over a type found.
type inspection struct {
	schema           Schema
	mutable, hasTime bool
	root             reflect.Type
	enclosing        map[reflect.Type]string // by path, to end the walk of a recursive type
}

func inspect(t reflect.Type) (*inspection, error) {
	in := &inspection{schema: Schema{}, root: t, enclosing: map[reflect.Type]string{}}
	return in, in.walk("", t)
}

var timeType = reflect.TypeFor[time.Time]()

func (in *inspection) walk(path string, t reflect.Type) error {
	if outer, ok := in.enclosing[t]; ok {
		in.schema[path] = "like (" + outer + ")"
		return nil
	}
	in.enclosing[t] = path
	defer delete(in.enclosing, t)

	in.schema[path] = kindName(t)
	if t == timeType {
		in.hasTime = true
		return nil
	}
	if isPlainValue(t) {
		return nil
	}
	if marshalsItself(t) {
		in.mutable = in.mutable || erased.Refers(t) && !isScalar(t)
		return in.checkPromotion(path, t)
	}
	switch t.Kind() {
	case reflect.Struct:
		return in.walkFields(path, t)
	case reflect.Array:
		return in.walk(path+"[]", t.Elem())
	case reflect.Slice, reflect.Pointer:
		in.mutable = true
		return in.walk(path+"[]", t.Elem())
	case reflect.Map:
		in.mutable = true
		return cmp.Or(in.walk(path+"[key]", t.Key()), in.walk(path+"[]", t.Elem()))
	}
	if !isScalar(t) {
		return in.refuse(path, "is of kind %v; use a concrete type made of numbers, strings, structs, slices and maps", t.Kind())
	}
	return nil
}

func (in *inspection) walkFields(path string, t reflect.Type) error {
	for _, field := range fieldsOf(t) {
		if err := in.walkField(path, field); err != nil {
			return err
		}
	}
	return nil
}

func (in *inspection) walkField(path string, f field) error {
	stored := path + "." + f.name
	switch kind := f.Type.Kind(); {
	case f.tag == "-":
		return in.refuse(path+"."+f.Name, `is tagged "-" and would be lost; give it the tag cbor:%q`, f.Name)
	case f.embedded && (kind == reflect.Struct || kind == reflect.Pointer):
		return in.refuse(stored, "is embedded and might not come back whole; give the field a name")
	case !f.IsExported():
		return in.refuse(stored, "is unexported and would be lost; export it, or give the type MarshalBinary and UnmarshalBinary methods")
	case in.schema[stored] != "":
		return in.refuse(stored, "names two fields; rename one")
	}
	return in.walk(stored, f.Type)
}

// checkPromotion refuses the likes of struct{ time.Time; N int }, whose
// promoted MarshalBinary would leave N out, and types that marshal one way.
func (in *inspection) checkPromotion(path string, t reflect.Type) error {
	if t != bigIntType && !implements[encoding.BinaryUnmarshaler](t) && !implements[cbor.Unmarshaler](t) {
		return in.refuse(path, "can marshal itself but not unmarshal; give it an UnmarshalBinary method")
	}
	if t.Kind() != reflect.Struct || t.NumField() == 1 {
		return nil
	}
	for field := range t.Fields() {
		if field.Anonymous && marshalsItself(field.Type) {
			return in.refuse(path, "embeds %v, whose marshalling would leave the other fields out; give that field a name", field.Type)
		}
	}
	return nil
}

func (in *inspection) refuse(path, format string, args ...any) error {
	return fmt.Errorf("%v%s %s", in.root, path, fmt.Sprintf(format, args...))
}

var bigIntType = reflect.TypeFor[big.Int]()

func marshalsItself(t reflect.Type) bool {
	return t == bigIntType || implements[encoding.BinaryMarshaler](t) || implements[cbor.Marshaler](t)
}

// isPlainValue reports whether t marshals itself and yet is known to be
// immutable, and to equal itself when read back, so that it can be a key.
func isPlainValue(t reflect.Type) bool { return t.PkgPath() == "net/netip" }

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

func isScalar(t reflect.Type) bool {
	zero := reflect.Zero(t)
	return t.Kind() == reflect.String || t.Kind() == reflect.Bool ||
		zero.CanInt() || zero.CanUint() && t.Kind() != reflect.Uintptr || zero.CanFloat()
}

func kindName(t reflect.Type) string {
	switch {
	case marshalsItself(t):
		return t.String()
	case t == reflect.TypeFor[[]byte]():
		return "bytes"
	case t.Kind() == reflect.Array:
		return fmt.Sprintf("array of %d", t.Len())
	case t.Kind() == reflect.Int, t.Kind() == reflect.Uint:
		return t.Kind().String() + "64"
	}
	return t.Kind().String()
}
