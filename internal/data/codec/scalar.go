package codec

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"time"
)

func scalarCoder(t reflect.Type) coder {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String:
		return coder{writeString, readString}
	case t.Kind() == reflect.Bool:
		return coder{writeBool, readBool}
	case zero.CanInt():
		return coder{writeInt, readInt}
	case zero.CanUint():
		return coder{writeUint, readUint}
	}
	return coder{writeFloat, readFloat}
}

func writeString(w *Writer, v reflect.Value) { w.item(majorText, v.String()) }
func readString(r *Reader, v reflect.Value)  { v.SetString(string(r.item(majorText))) }

func writeBool(w *Writer, v reflect.Value) {
	if v.Bool() {
		w.literal(cborTrue)
	} else {
		w.literal(cborFalse)
	}
}

func readBool(r *Reader, v reflect.Value) {
	v.SetBool(r.accept(cborTrue))
	r.check(v.Bool() || r.accept(cborFalse))
}

func writeInt(w *Writer, v reflect.Value) { w.integer(v.Int()) }

func (w *Writer) integer(n int64) {
	if n < 0 {
		w.head(majorNegative, uint64(^n))
	} else {
		w.head(majorUint, uint64(n))
	}
}

func readInt(r *Reader, v reflect.Value) {
	major, sign := majorUint, int64(0)
	if r.nextIs(majorNegative) {
		major, sign = majorNegative, -1
	}
	n := int64(r.head(major))
	r.check(n >= 0 && !v.OverflowInt(n))
	v.SetInt(n ^ sign)
}

func writeUint(w *Writer, v reflect.Value) { w.head(majorUint, v.Uint()) }

func readUint(r *Reader, v reflect.Value) {
	n := r.head(majorUint)
	r.check(!v.OverflowUint(n))
	v.SetUint(n)
}

// An infinity has a half-precision form, which the library knows.
func writeFloat(w *Writer, v reflect.Value) {
	switch f := v.Float(); {
	case math.IsInf(f, 0):
		writeByLibrary(w, v)
	case v.Kind() == reflect.Float32:
		w.Bytes = binary.BigEndian.AppendUint32(append(w.Bytes, cborFloat32...), math.Float32bits(float32(f)))
	default:
		w.Bytes = binary.BigEndian.AppendUint64(append(w.Bytes, cborFloat64...), math.Float64bits(f))
	}
}

func readFloat(r *Reader, v reflect.Value) {
	switch {
	case r.accept(cborFloat64):
		v.SetFloat(math.Float64frombits(r.bigEndian(8)))
	case r.accept(cborFloat32):
		v.SetFloat(float64(math.Float32frombits(uint32(r.bigEndian(4)))))
	default:
		readByLibrary(r, v)
	}
}

func timeIn(v reflect.Value) *time.Time {
	t, _ := reflect.TypeAssert[*time.Time](v.Addr())
	return t
}

// writeTime writes RFC 3339, or null for the zero value. An offset that is not
// in whole minutes cannot be said, so such a time is written in UTC.
func writeTime(w *Writer, v reflect.Value) {
	t := *timeIn(v)
	if v.IsZero() {
		w.literal(cborNull)
		return
	}
	if _, offset := t.Zone(); offset%60 != 0 || max(offset, -offset) >= 24*60*60 {
		t = t.UTC()
	}
	if year := t.Year(); year < 0 || year > 9999 {
		w.fail(fmt.Errorf("the time %v is outside the years 0 to 9999; filter such records out, or store the time as a number", t))
	}
	var room [len(time.RFC3339Nano)]byte
	text := t.AppendFormat(room[:0], time.RFC3339Nano)
	if last := len(text) - 1; text[last] == 'Z' && t.Location() == time.Local {
		text = append(text[:last], "+00:00"...) // which reads as local, and so stays equal as a map's key
	}
	w.item(majorText, text)
}

func readTime(r *Reader, v reflect.Value) {
	if !r.accept(cborNull) {
		r.fail(timeIn(v).UnmarshalText(r.item(majorText)))
	}
}
