package codec

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/data/erased"
)

// Untyped is a [Codec] for a type that is known only at run time. The values
// that it is given must be addressable.
type Untyped struct {
	Schema  Schema
	Mutable bool

	typ      reflect.Type
	encoding wireEncoding
	item     *coder     // for asCBOR
	detach   detachFunc // nil if a plain copy shares nothing
	// floatKey is set for a key that holds floats, and so may hold a NaN. If it does not
	// marshal them itself, plainZeros is set too.
	floatKey, plainZeros bool
	// wire names the encoding that the strings hold, for asRaw.
	wire string
}

// A wireEncoding is how a type as a whole is stored.
type wireEncoding int

const (
	asCBOR wireEncoding = iota // a blob of CBOR
	asString
	asBytes
	asBool
	asInt
	asUint
	asFloat
	asUnit // struct{}, which has the same bytes as it would in CBOR
	asRaw  // a string that holds another type's encoding
)

// Of returns the codec of a type. If the type cannot be stored it returns the
// reason, with an empty codec that must not be given values.
func Of(t reflect.Type) (*Untyped, error) {
	found, err := inspect(t)
	if err != nil {
		return new(Untyped), err
	}
	u := &Untyped{Schema: found.schema, Mutable: found.mutable, typ: t, encoding: encodingOf(t), detach: detacher(t, map[reflect.Type]*detachFunc{})}
	if u.encoding == asCBOR {
		u.item = coders{}.of(t)
	}
	return u, nil
}

// OfKey is [Of] for a key, which must equal itself when it is read back. Equal
// keys get equal bytes.
func OfKey(t reflect.Type) (*Untyped, error) {
	u, err := Of(t)
	if err != nil {
		return u, err
	}
	if found, _ := inspect(t); found.mutable || found.hasTime {
		return new(Untyped), fmt.Errorf("%v holds a pointer, a time.Time or a type that marshals itself, so it might not equal itself after a restart; "+
			"use numbers and strings, such as a time's UnixNano", t)
	}
	eachFloat(reflect.Zero(t), func(reflect.Value) { u.floatKey = true })
	u.plainZeros = slices.ContainsFunc(slices.Collect(maps.Values(u.Schema)), func(kind string) bool { return strings.HasPrefix(kind, "float") })
	return u, nil
}

// Refers reports whether a value may share memory with its plain copy.
func (u *Untyped) Refers() bool { return u.detach != nil }

// IsText reports whether a value is written as [Writer.Text] would write it.
func (u *Untyped) IsText() bool { return u.encoding == asString }

// Type returns the type that the codec is for.
func (u *Untyped) Type() reflect.Type { return u.typ }

// Tags returns the options in the struct tags within a key's type. A key's bytes depend on them,
// though its schema does not.
func (u *Untyped) Tags() string { return strings.Join(tagsIn(u.typ), " ") }

func tagsIn(t reflect.Type) (tags []string) {
	switch {
	case t == nil:
	case t.Kind() == reflect.Array:
		return tagsIn(t.Elem())
	case t.Kind() == reflect.Struct:
		for _, f := range fieldsOf(t) {
			for _, tag := range slices.Concat(f.options, tagsIn(f.Type)) {
				tags = append(tags, f.name+"."+tag)
			}
		}
	}
	slices.Sort(tags)
	return tags
}

// encodingOf goes by kind, so that named types get a direct encoding too.
func encodingOf(t reflect.Type) wireEncoding {
	switch zero := reflect.Zero(t); {
	case marshalsItself(t):
		return asCBOR
	case t.Kind() == reflect.String:
		return asString
	case t == reflect.TypeFor[[]byte]():
		return asBytes
	case t.Kind() == reflect.Bool:
		return asBool
	case zero.CanInt():
		return asInt
	case zero.CanUint():
		return asUint
	case zero.CanFloat():
		return asFloat
	case t == reflect.TypeFor[struct{}]():
		return asUnit
	}
	return asCBOR
}

// Write appends a value.
func (u *Untyped) Write(w *Writer, v reflect.Value) {
	if u.encoding == asCBOR {
		u.writeCBOR(w, v)
	} else {
		u.writeDirect(w, v)
	}
}

// Read sets a value, which must be zero, to the next one.
func (u *Untyped) Read(r *Reader, v reflect.Value) {
	if u.encoding == asCBOR {
		u.readCBOR(r, v)
	} else {
		u.readDirect(r, v)
	}
}

// WriteAll appends each value.
func (u *Untyped) WriteAll(w *Writer, values erased.Slice) {
	if u.encoding == asString { // Lines of text are common enough to spare them the reflection.
		for _, text := range erased.As[string](values) {
			w.Text(text)
		}
		return
	}
	all := values.Reflect()
	for i := range all.Len() {
		u.Write(w, all.Index(i))
	}
}

// Detach replaces each value with a copy that shares no memory with it.
func (u *Untyped) Detach(values erased.Slice) {
	if u.detach == nil {
		return
	}
	all := values.Reflect()
	original := reflect.New(all.Type().Elem()).Elem()
	for i := range all.Len() {
		v := all.Index(i)
		if u.Mutable { // Nothing else can be too deep to copy as a tree.
			original.Set(v)
		}
		if !u.detach(v, copying{}) {
			v.Set(original)
			u.detach.detachGraph(v)
		}
	}
}

const emptyMap = 0xa0 // the CBOR of a struct with no fields

// writeDirect and readDirect do not let v escape to the heap.
func (u *Untyped) writeDirect(w *Writer, v reflect.Value) {
	switch u.encoding {
	case asString:
		w.Text(v.String())
	case asBytes:
		w.byteSlice(v.Bytes())
	case asBool:
		w.Bool(v.Bool())
	case asInt:
		w.Int(v.Int())
	case asUint:
		w.Uint(v.Uint())
	case asFloat:
		w.Float(u.plainFloat(w, v.Float()))
	case asUnit:
		w.Blob([]byte{emptyMap})
	case asRaw:
		w.literal(v.String())
	}
}

func (u *Untyped) readDirect(r *Reader, v reflect.Value) {
	switch u.encoding {
	case asString:
		v.SetString(string(r.Blob()))
	case asBytes:
		v.SetBytes(r.byteSlice())
	case asBool:
		v.SetBool(r.Bool())
	case asInt:
		v.SetInt(r.Int())
	case asUint:
		v.SetUint(r.Uint())
	case asFloat:
		v.SetFloat(r.Float())
	case asUnit:
		r.Blob()
	case asRaw:
		v.SetString(string(readRaw(r, u.wire)))
	}
}

func (u *Untyped) writeCBOR(w *Writer, v reflect.Value) {
	if u.floatKey {
		v = u.withPlainFloats(w, v)
	}
	start := len(w.Bytes)
	u.item.write(w, v)
	w.makeBlob(start)
}

func (u *Untyped) readCBOR(r *Reader, v reflect.Value) {
	r.withinBlob(func() { u.item.read(r, v) })
}

// plainFloat refuses a NaN in a key, and replaces -0 with the 0 that it equals.
func (u *Untyped) plainFloat(w *Writer, f float64) float64 {
	switch {
	case u.floatKey && math.IsNaN(f):
		w.fail(fmt.Errorf("a key of type %v holds a NaN, which equals nothing; filter such records out", u.typ))
	case u.floatKey && f == 0:
		return 0
	}
	return f
}

func (u *Untyped) withPlainFloats(w *Writer, key reflect.Value) reflect.Value {
	plain := reflect.New(u.typ).Elem()
	plain.Set(key)
	eachFloat(plain, func(f reflect.Value) {
		if u.plainFloat(w, f.Float()) == 0 && u.plainZeros && f.CanSet() {
			f.SetZero()
		}
	})
	return plain
}
