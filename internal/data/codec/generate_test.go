package codec_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"time"
)

// A generator makes random types that can be stored, and values of them. It
// favours the values that encodings confuse: nil, empty and zero.
type generator struct {
	*rand.Rand
	fields int // how many it has named
}

func newGenerator(seed uint64) *generator { return &generator{Rand: rand.New(rand.NewPCG(seed, 1))} }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// A price claims to be zero while it still has a currency, so omitzero would drop that.
type price struct {
	Cents    int8
	Currency string
}

func (p price) IsZero() bool { return p.Cents == 0 }

func typesOf(values ...any) (types []reflect.Type) {
	for _, v := range values {
		types = append(types, reflect.TypeOf(v))
	}
	return types
}

var (
	keyLeaves   = typesOf(false, "", 0, id(0), int8(0), uint8(0), uint32(0), uint64(0), float32(0), 0.0, netip.Addr{}, netip.Prefix{}, struct{}{}, base{})
	valueLeaves = append(typesOf([]byte{}, json.RawMessage{}, time.Time{}, time.Time{}, big.Int{}, price{}, tree{}, order{}), keyLeaves...)
)

func (g *generator) keyType(depth int) reflect.Type {
	switch kind := g.IntN(4); {
	case depth == 0 || kind == 0:
		return pick(g, keyLeaves...)
	case kind == 1:
		return reflect.ArrayOf(g.IntN(3), g.keyType(depth-1))
	}
	return g.structType(func() reflect.Type { return g.keyType(depth - 1) })
}

func (g *generator) valueType(depth int) reflect.Type {
	if depth == 0 {
		return pick(g, valueLeaves...)
	}
	inner := func() reflect.Type { return g.valueType(g.IntN(depth)) }
	switch g.IntN(7) {
	case 0:
		return reflect.SliceOf(inner())
	case 1:
		return reflect.ArrayOf(g.IntN(3), inner())
	case 2:
		return reflect.MapOf(g.keyType(1), inner())
	case 3, 4:
		return reflect.PointerTo(inner())
	}
	return g.structType(inner)
}

func (g *generator) structType(fieldType func() reflect.Type) reflect.Type {
	fields := make([]reflect.StructField, pick(g, 1, 1, 2, 2, 3, 3, 4, 26))
	for i := range fields {
		g.fields++
		tag := pick(g, ``, `json:",omitempty"`, `json:"f#,omitzero"`, `cbor:"#,keyasint"`, `cbor:"-#,keyasint,omitempty"`, `json:"-" cbor:"field #"`)
		tag = strings.ReplaceAll(tag, "#", fmt.Sprint(g.fields))
		fields[i] = reflect.StructField{Name: fmt.Sprint("F", g.fields), Type: fieldType(), Tag: reflect.StructTag(tag)}
	}
	return reflect.StructOf(fields)
}

func (g *generator) value(t reflect.Type, isKey bool) reflect.Value {
	v := reflect.New(t).Elem()
	g.fill(v, isKey)
	return v
}

func (g *generator) fill(v reflect.Value, isKey bool) {
	if g.IntN(4) == 0 || g.fillLeaf(v, isKey) {
		return
	}
	switch t := v.Type(); t.Kind() {
	case reflect.Pointer:
		v.Set(g.value(t.Elem(), isKey).Addr())
	case reflect.Map:
		v.Set(reflect.MakeMap(t))
		for range g.IntN(4) {
			v.SetMapIndex(g.value(t.Key(), true), g.value(t.Elem(), isKey))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			g.fill(v.Field(i), isKey)
		}
	case reflect.Slice:
		n := g.IntN(3)
		v.Set(reflect.MakeSlice(t, n, n))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			g.fill(v.Index(i), isKey)
		}
	}
}

func (g *generator) fillLeaf(v reflect.Value, isKey bool) bool {
	var leaf any
	switch t := v.Type(); {
	case t == reflect.TypeFor[time.Time]():
		leaf = pick(g, time.Time{}, time.Unix(0, 0), time.Unix(g.Int64N(1<<33), g.Int64N(1e9))).
			In(pick(g, time.UTC, time.Local, time.FixedZone("", 8*3600), time.FixedZone("", -9000)))
	case t == reflect.TypeFor[big.Int]():
		leaf = *new(big.Int).Lsh(big.NewInt(g.Int64N(5)-2), g.UintN(99))
	case t == reflect.TypeFor[netip.Addr]():
		leaf = netip.MustParseAddr(pick(g, "::1", "10.0.0.1"))
	case t == reflect.TypeFor[netip.Prefix]():
		leaf = netip.MustParsePrefix("10.0.0.0/8")
	case v.Kind() == reflect.Bool:
		leaf = true
	case v.Kind() == reflect.String:
		leaf = pick(g, "a", "not \xff UTF-8", strings.Repeat("long", 70))
	case v.CanInt(), v.CanUint():
		leaf = int64(g.Uint64()) >> g.IntN(64)
	case v.CanFloat() && isKey:
		leaf = pick(g, 1.5, math.Inf(1), math.Inf(-1))
	case v.CanFloat():
		leaf = pick(g, g.NormFloat64(), math.Copysign(0, -1), math.NaN(), math.Inf(-1))
	default:
		return false
	}
	v.Set(reflect.ValueOf(leaf).Convert(v.Type()))
	return true
}
