package main

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/fxamacker/cbor/v2"

	"github.com/weirstream/weir/internal/data/codec"
)

// parseKey returns the key that a user has typed, as JSON would decode it.
func parseKey(schema codec.Schema, typed string) (key any, _ error) {
	if schema[""] == "string" {
		return validText(typed), nil
	}
	decoder := json.NewDecoder(strings.NewReader(typed))
	decoder.UseNumber()
	if !json.Valid([]byte(typed)) || decoder.Decode(&key) != nil {
		return nil, fmt.Errorf("the keys are of type %s, so write %q as JSON, the way `weir state dump --json` does", schema[""], typed)
	}
	return key, nil
}

// keyMatcher returns a test for the stored keys that are shown as a parsed one is.
func keyMatcher(wanted any) func(key any) bool {
	text := toJSON(wanted)
	return func(key any) bool { return toJSON(key) == text }
}

// keyEncoder writes CBOR as package codec does. EncMode fails only for options out of range.
var keyEncoder, _ = cbor.EncOptions{Sort: cbor.SortBytewiseLexical}.EncMode()

// encodeKey returns the bytes of a parsed key, unless they do not follow from the schema.
func encodeKey(schema codec.Schema, parsed any) (_ []byte, ok bool) {
	var w codec.Writer
	switch key := asStored(schema, "", parsed).(type) {
	case nil:
		return nil, false
	case string:
		w.Text(key)
	case bool:
		w.Bool(key)
	case int64:
		w.Int(key)
	case uint64:
		w.Uint(key)
	case float32:
		w.Float(float64(key))
	case float64:
		w.Float(key)
	default:
		data, err := keyEncoder.Marshal(key)
		w.Blob(data)
		w.Err = err
	}
	return w.Bytes, w.Err == nil
}

// asStored gives a part of a parsed key the type that the schema has at its path. It returns nil if
// the part does not fit, or might stand for several values, or is of a type that marshals itself.
func asStored(schema codec.Schema, path string, part any) any {
	kind := schema[path]
	switch part := part.(type) {
	case bool:
		return when(kind == "bool", part)
	case json.Number:
		return asNumber(kind, part.String())
	case string:
		if schema[path+"[]"] == "uint8" {
			data, err := base64.StdEncoding.DecodeString(part)
			return when(err == nil, data)
		}
		return when(kind == "string" && !strings.Contains(part, `\x`), part) // See validText.
	case []any:
		return when(strings.HasPrefix(kind, "array"), asArray(schema, path, part))
	case map[string]any:
		return when(kind == "struct", asStruct(schema, path, part))
	}
	return nil
}

// when returns nil unless ok is set.
func when(ok bool, value any) any {
	if ok {
		return value
	}
	return nil
}

func asNumber(kind, text string) any {
	switch strings.TrimRight(kind, "0123456789") {
	case "int":
		n, err := strconv.ParseInt(text, 10, 64)
		return when(err == nil, n)
	case "uint":
		n, err := strconv.ParseUint(text, 10, 64)
		return when(err == nil, n)
	case "float":
		f, err := strconv.ParseFloat(text, 64)
		if kind == "float32" {
			return when(err == nil, float32(f))
		}
		return when(err == nil, f)
	}
	return nil
}

func asArray(schema codec.Schema, path string, parsed []any) any {
	elements := make([]any, len(parsed))
	for i := range parsed {
		if elements[i] = asStored(schema, path+"[]", parsed[i]); elements[i] == nil {
			return nil
		}
	}
	return elements
}

// asStruct needs no struct tags, since a field that they leave out is not shown, and so is not typed.
// A name that is a number may be stored as one, with the option keyasint.
func asStruct(schema codec.Schema, path string, parsed map[string]any) any {
	fields := map[string]any{}
	for name, field := range parsed {
		fields[name] = asStored(schema, path+"."+name, field)
		if _, err := strconv.Atoi(name); err == nil || fields[name] == nil {
			return nil
		}
	}
	return fields
}

// appendKeyOrder appends bytes that sort as a decoded key does: a number by its value, and any other
// by its text. No key's bytes start with those of another.
func appendKeyOrder(order []byte, schema codec.Schema, key any) []byte {
	switch key := key.(type) {
	case int64:
		return appendIntOrder(order, key)
	case uint64:
		return binary.BigEndian.AppendUint64(order, key)
	case float64:
		return appendFloatOrder(order, key)
	}
	text := keyText(key)
	if isNumber(schema[""]) { // It is an infinity.
		infinity, _ := strconv.ParseFloat(text, 64)
		return appendFloatOrder(order, infinity)
	}
	return append(append(order, strings.ReplaceAll(text, "\x00", "\x00\x01")...), 0, 0)
}

func appendIntOrder(order []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(order, uint64(n)^1<<63)
}

func appendFloatOrder(order []byte, f float64) []byte {
	bits := int64(math.Float64bits(f))
	if bits < 0 { // Among negative numbers, the larger magnitude comes first.
		bits ^= math.MaxInt64
	}
	return appendIntOrder(order, bits)
}
