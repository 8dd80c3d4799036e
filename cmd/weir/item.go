package main

import (
	"math"

	"github.com/fxamacker/cbor/v2"
)

// An item is CBOR that is decoded one level at a time. That is the way into a map
// whose keys are structs or arrays, which a map[any]any cannot hold.
type item string

func (i *item) UnmarshalCBOR(data []byte) error {
	*i = item(data)
	return nil
}

// These are the limits of package codec. Only options out of range can fail.
var itemDecoder, _ = cbor.DecOptions{
	UTF8: cbor.UTF8DecodeInvalid, MaxNestedLevels: math.MaxUint16, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
}.DecMode()

// open returns the item as [plain] would, or else its bytes.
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
