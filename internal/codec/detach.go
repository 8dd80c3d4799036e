package codec

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"time"
)

// A detachFunc replaces all that a settable value refers to with copies.
type detachFunc func(reflect.Value) error

// detacher returns the detachFunc of t, or nil if t refers to nothing. Known
// holds the types met so far, so that a recursive type ends.
func detacher(t reflect.Type, known map[reflect.Type]*detachFunc) detachFunc {
	if f, ok := known[t]; ok {
		return func(v reflect.Value) error { return (*f)(v) }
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
	case isPlainValue(t), !Refers(t):
		return nil
	case marshalsItself(t) && !isScalar(t):
		return detachByMarshalling
	}
	switch t.Kind() {
	case reflect.String:
		return func(v reflect.Value) error { v.SetString(strings.Clone(v.String())); return nil }
	case reflect.Struct:
		return structDetacher(t, known)
	case reflect.Array:
		return elementsDetacher(detacher(t.Elem(), known))
	case reflect.Slice:
		return sliceDetacher(elementsDetacher(detacher(t.Elem(), known)))
	case reflect.Pointer:
		return pointerDetacher(detacher(t.Elem(), known))
	case reflect.Map:
		return mapDetacher(detacher(t.Key(), known), detacher(t.Elem(), known))
	}
	return nil
}

func (f detachFunc) apply(v reflect.Value) error {
	if f == nil {
		return nil
	}
	return f(v)
}

func structDetacher(t reflect.Type, known map[reflect.Type]*detachFunc) detachFunc {
	fields := make([]detachFunc, t.NumField())
	for i := range fields {
		fields[i] = detacher(t.Field(i).Type, known)
	}
	return func(v reflect.Value) (err error) {
		for i, detach := range fields {
			err = cmp.Or(err, detach.apply(v.Field(i)))
		}
		return err
	}
}

func elementsDetacher(element detachFunc) detachFunc {
	if element == nil {
		return nil
	}
	return func(v reflect.Value) (err error) {
		for i := range v.Len() {
			err = cmp.Or(err, element(v.Index(i)))
		}
		return err
	}
}

func sliceDetacher(elements detachFunc) detachFunc {
	return func(v reflect.Value) error {
		if !v.IsNil() {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		}
		return elements.apply(v)
	}
}

func pointerDetacher(target detachFunc) detachFunc {
	return func(v reflect.Value) error {
		if v.IsNil() {
			return nil
		}
		fresh := reflect.New(v.Type().Elem())
		fresh.Elem().Set(v.Elem())
		v.Set(fresh)
		return target.apply(fresh.Elem())
	}
}

func mapDetacher(keys, values detachFunc) detachFunc {
	return func(v reflect.Value) (err error) {
		if v.IsNil() {
			return nil
		}
		fresh := reflect.MakeMapWithSize(v.Type(), v.Len())
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		for entries := v.MapRange(); entries.Next(); {
			key.SetIterKey(entries)
			value.SetIterValue(entries)
			err = cmp.Or(err, keys.apply(key), values.apply(value))
			fresh.SetMapIndex(key, value)
		}
		v.Set(fresh)
		return err
	}
}

// detachTime leaves what RFC 3339 can say: no monotonic reading, an offset in
// whole minutes, and a year of four digits.
func detachTime(v reflect.Value) error {
	t, _ := reflect.TypeAssert[*time.Time](v.Addr())
	*t = t.Round(0)
	if _, offset := t.Zone(); offset%60 != 0 || max(offset, -offset) >= 24*60*60 {
		*t = t.UTC()
	}
	if year := t.Year(); year < 0 || year > 9999 {
		return fmt.Errorf("the time %v is outside the years 0 to 9999; filter such records out, or store the time as a number", t)
	}
	return nil
}

func detachByMarshalling(v reflect.Value) error {
	data, err := encoder.Marshal(v.Addr().Interface())
	if err != nil {
		return err
	}
	fresh := reflect.New(v.Type())
	if err := decoder.Unmarshal(data, fresh.Interface()); err != nil {
		return err
	}
	v.Set(fresh.Elem())
	return nil
}
