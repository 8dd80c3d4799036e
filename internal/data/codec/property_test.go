package codec_test

import (
	"flag"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/data/codec"
)

var seeds = flag.Uint64("seeds", 1500, "how many types each property generates")

// describe spells out all that must come back of a value. Unlike DeepEqual, it
// tells -0 from 0 and finds a NaN equal to itself.
func describe(v reflect.Value) string {
	var parts []string
	switch v.Type() {
	case reflect.TypeFor[time.Time]():
		return v.Interface().(time.Time).Format(time.RFC3339Nano)
	case reflect.TypeFor[big.Int]():
		n := v.Interface().(big.Int)
		return n.String()
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			return "&" + describe(v.Elem())
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			parts = append(parts, describe(key)+":"+describe(value))
		}
		slices.Sort(parts)
	case reflect.Slice, reflect.Array:
		for _, element := range v.Seq2() {
			parts = append(parts, describe(element))
		}
	case reflect.Struct:
		for i := 0; v.Type().PkgPath() != "net/netip" && i < v.NumField(); i++ {
			parts = append(parts, describe(v.Field(i)))
		}
	}
	if parts == nil {
		return fmt.Sprintf("%#v %[1]v", v)
	}
	return fmt.Sprint(parts)
}

// eachValue calls check with several values of each of many types.
func eachValue(t *testing.T, isKey bool, check func(c codec.Dynamic, v reflect.Value, seed string)) {
	for seed := range *seeds {
		g := newGenerator(seed)
		typ := g.valueType(4)
		if isKey {
			typ = g.keyType(2)
		}
		c, err := codec.ForType(typ)
		require.NoError(t, err, "seed %d", seed)
		for range 5 {
			check(c, g.value(typ, isKey), fmt.Sprint("seed ", seed))
		}
	}
}

func TestValuesOfGeneratedTypesComeBackWhole(t *testing.T) {
	eachValue(t, false, func(c codec.Dynamic, v reflect.Value, seed string) {
		data, err := c.Encode(v)
		require.NoError(t, err, seed)
		back, err := c.Decode(data)
		require.NoError(t, err, seed)
		require.Equal(t, describe(v), describe(back), seed)
		require.Equal(t, describe(v), describe(c.Clone(v)), seed)
		require.NoError(t, plainDecoder.Wellformed(data), seed)
	})
}

// These write and read the plain CBOR that earlier checkpoints hold.
var (
	plainEncoder, _ = cbor.EncOptions{Sort: cbor.SortBytewiseLexical, Time: cbor.TimeRFC3339Nano, NaNConvert: cbor.NaNConvertNone}.EncMode()
	plainDecoder, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, FieldNameMatching: cbor.FieldNameMatchingCaseSensitive, MaxNestedLevels: math.MaxUint16}.DecMode()
)

func TestPlainCBORMeansWhatItMeansToTheLibrary(t *testing.T) {
	eachValue(t, false, func(c codec.Dynamic, v reflect.Value, seed string) {
		data, err := plainEncoder.Marshal(v.Addr().Interface())
		require.NoError(t, err, seed)
		want := reflect.New(v.Type())
		require.NoError(t, plainDecoder.Unmarshal(data, want.Interface()), seed)
		got, err := c.Decode(data)
		require.NoError(t, err, seed)
		require.Equal(t, describe(want.Elem()), describe(got), seed)
	})
}

// A key's bytes say which shard owns it, so they must never change.
func TestKeysArePlainCBOR(t *testing.T) {
	eachValue(t, true, func(c codec.Dynamic, v reflect.Value, seed string) {
		want, err := plainEncoder.Marshal(v.Addr().Interface())
		require.NoError(t, err, seed)
		got, err := c.Encode(v)
		require.NoError(t, err, seed)
		require.Equal(t, want, got, seed)
	})
}
