package main

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"
	"unicode/utf8"

	"github.com/fxamacker/cbor/v2"

	"github.com/weirstream/weir/internal/data/codec"
)

// decode returns a stored key or value in a form that can be written as JSON.
func decode(schema codec.Schema, encoded string) (any, error) {
	value, err := schema.Decode(encoded)
	if _, ok := errors.AsType[*cbor.InvalidMapKeyTypeError](err); ok {
		r := codec.Reader{Bytes: []byte(encoded)}
		value, err = item(r.Blob()), nil
	}
	if err != nil {
		return nil, fmt.Errorf("a stored value cannot be decoded: %w; check the job with `weir verify`", err)
	}
	return plain(value), nil
}

// plain converts what JSON cannot express. NaN, the infinities and a map's keys become strings.
func plain(value any) any {
	switch v := value.(type) {
	case string:
		return validText(v)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return fmt.Sprint(v)
		}
	case big.Int:
		return &v
	case cbor.ByteString:
		return v.Bytes()
	case cbor.Tag:
		return plain(v.Content)
	case item:
		return v.open()
	case []any:
		return plainSlice(v)
	case map[any]any:
		return plainMap(v)
	}
	return value
}

func plainSlice[E any](elements []E) []any {
	result := make([]any, len(elements))
	for i, element := range elements {
		result[i] = plain(element)
	}
	return result
}

func plainMap[K comparable, V any](members map[K]V) map[string]any {
	result := make(map[string]any, len(members))
	for key, value := range members {
		result[keyText(plain(key))] = plain(value)
	}
	return result
}

func keyText(key any) string {
	if text, ok := key.(string); ok {
		return text
	}
	return toJSON(key)
}

// validText writes each byte that is not UTF-8 as in \xff, so that keys stay distinct.
func validText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var valid strings.Builder
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(r)) {
			fmt.Fprintf(&valid, `\x%02x`, text[i])
		} else {
			valid.WriteRune(r)
		}
	}
	return valid.String()
}

// zeroOf returns the zero value of the part of a type at a path, as [decode] would give it.
func zeroOf(schema codec.Schema, path string) any {
	switch kind := schema[path]; {
	case kind == "string":
		return ""
	case kind == "bool":
		return false
	case isNumber(kind):
		return 0
	case kind == "struct":
		fields := map[string]any{}
		for part := range schema {
			if name, within := strings.CutPrefix(part, path+"."); within && !strings.ContainsAny(name, ".[") {
				fields[name] = zeroOf(schema, part)
			}
		}
		return fields
	}
	return nil
}

func isNumber(kind string) bool {
	family := strings.TrimRight(kind, "0123456789")
	return family == "int" || family == "uint" || family == "float"
}

// An item is CBOR that is decoded one level at a time. That is needed for a map whose keys are
// structs or arrays, which a map[any]any cannot hold.
type item string

func (i *item) UnmarshalCBOR(data []byte) error {
	*i = item(data)
	return nil
}

// itemDecoder has the same limits as package codec. DecMode fails only for options out of range.
var itemDecoder, _ = cbor.DecOptions{
	UTF8: cbor.UTF8DecodeInvalid, MaxNestedLevels: math.MaxUint16, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
}.DecMode()

// open returns the item as [plain] would, or its bytes if it cannot be decoded.
func (i item) open() any {
	var (
		whole    any
		members  map[item]item
		elements []item
	)
	switch data := []byte(i); {
	case itemDecoder.Unmarshal(data, &whole) == nil:
		return plain(whole)
	case itemDecoder.Unmarshal(data, &members) == nil:
		return plainMap(members)
	case itemDecoder.Unmarshal(data, &elements) == nil:
		return plainSlice(elements)
	default:
		return data
	}
}
