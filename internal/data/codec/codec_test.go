package codec_test

import (
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/data/codec"
)

// roundTrip writes v twice, and checks that both come back and that its clone is equal.
func roundTrip[T any](t *testing.T, v T) {
	t.Helper()
	c, err := codec.For[T]()
	require.NoError(t, err)
	var w codec.Writer
	c.Write(&w, v)
	c.Write(&w, c.Clone(v))
	require.NoError(t, w.Err)

	r := codec.Reader{Bytes: w.Bytes}
	first, second := c.Read(&r), c.Read(&r)
	clear(w.Bytes)
	require.NoError(t, r.Err)
	assert.False(t, r.More())
	assert.True(t, assert.ObjectsAreEqual([]T{v, v}, []T{first, second}), "%T changed", v)
}

type (
	id   int16
	tree struct {
		Name     string
		Children []*tree
	}
	base  struct{ Shop string }
	order struct {
		base
		Cents  int64  `json:"cents,omitempty"`
		Secret string `json:"-" cbor:"secret"`
		Tags   map[base][]string
		Hash   [4]byte
		Peer   netip.Addr
		Big    *big.Int
		At     time.Time
	}
)

func TestValuesComeBackWhole(t *testing.T) {
	roundTrip(t, "not \xff UTF-8")
	roundTrip(t, []byte{0, 1})
	roundTrip(t, true)
	roundTrip(t, id(-7))
	roundTrip(t, math.MinInt64)
	roundTrip(t, uint64(math.MaxUint64))
	roundTrip(t, float32(0.1))
	roundTrip(t, math.Inf(-1))
	roundTrip(t, struct{}{})
	roundTrip(t, [][]int{nil, {}, {1}})
	roundTrip(t, make([]bool, 200_000))
	roundTrip(t, order{})
	roundTrip(t, order{
		base: base{"\xfe"}, Cents: 250, Secret: "s", Tags: map[base][]string{{"a"}: {"b"}}, Hash: [4]byte{1},
		Peer: netip.MustParseAddr("::1"), Big: new(big.Int).Lsh(big.NewInt(1), 99), At: time.Unix(1, 123456789).UTC(),
	})
	deep := &tree{}
	for range 1000 {
		deep = &tree{"n", []*tree{deep}}
	}
	roundTrip(t, deep)
}

func TestNilEmptyAndZeroStayApart(t *testing.T) {
	type sparse struct {
		List []int       `json:"list,omitempty"`
		Map  map[int]int `json:"map,omitempty"`
	}
	roundTrip(t, []byte(nil))
	roundTrip(t, []byte{})
	roundTrip(t, new(time.Time))
	roundTrip(t, new([]byte))
	roundTrip(t, new(new(*int)))
	roundTrip(t, sparse{})
	roundTrip(t, sparse{[]int{}, map[int]int{}})
}

// A shout has only the reading half of a CBOR marshaller.
type shout struct{ Text string }

func (s *shout) UnmarshalCBOR(data []byte) error {
	err := plainDecoder.Unmarshal(data, (*struct{ Text string })(s))
	s.Text = strings.ToUpper(s.Text)
	return err
}

func TestATypeMayOnlyUnmarshalItself(t *testing.T) {
	c := codecOf[[]shout](t)
	var w codec.Writer
	c.Write(&w, []shout{{"hi"}})
	assert.Equal(t, []shout{{"HI"}}, c.Read(&codec.Reader{Bytes: w.Bytes}))
}

func TestFieldsThatATypeLacksArePassedOver(t *testing.T) {
	type wider struct {
		A    []int
		Shop string
		Zone map[string]bool
	}
	var w codec.Writer
	codecOf[wider](t).Write(&w, wider{[]int{1}, "s", map[string]bool{"z": true}})
	r := codec.Reader{Bytes: w.Bytes}
	assert.Equal(t, base{"s"}, codecOf[base](t).Read(&r))
	assert.NoError(t, r.Err)
}

func TestAStoredByteSliceOfNoLengthIsNil(t *testing.T) {
	assert.Nil(t, codecOf[[]byte](t).Read(&codec.Reader{Bytes: []byte{0}}))
}

func TestTimesInAMapsKeysAreFoundAgainOrFailWhenWritten(t *testing.T) {
	roundTrip(t, map[time.Time]int{time.Unix(60, 0): 1, time.Unix(120, 0).UTC(): 2})
	at := time.Unix(60, 0)
	twice := map[time.Time]int{at.In(time.FixedZone("CET", 3600)): 1, at.In(time.FixedZone("", 3600)): 2}
	assert.ErrorContains(t, writeError(t, twice), "two keys that are the same time")
}

func TestTimesKeepTheirInstantOrFailWhenWritten(t *testing.T) {
	c, err := codec.For[[]time.Time]()
	require.NoError(t, err)
	times := []time.Time{time.Now(), time.Unix(9, 9).In(time.FixedZone("LMT", 8*3600+343)), time.Unix(0, 0).In(time.FixedZone("", -5*3600))}
	var w codec.Writer
	c.Write(&w, times)
	for i, got := range c.Read(&codec.Reader{Bytes: w.Bytes}) {
		assert.True(t, got.Equal(times[i]), "%v became %v", times[i], got)
	}
	c.Write(&w, []time.Time{time.Unix(1_700_000_000_000, 0)})
	assert.ErrorContains(t, w.Err, "outside the years 0 to 9999")
}

func refusal[T any]() error {
	_, err := codec.For[T]()
	return err
}

func keyRefusal[K comparable]() error {
	_, err := codec.ForKey[K]()
	return err
}

func TestWhatWouldNotComeBackIsRefused(t *testing.T) {
	type other struct{ Shop int }
	for want, err := range map[string]error{
		".Inner[].count is unexported": refusal[struct{ Inner []struct{ count int } }](),
		"is of kind interface":         refusal[map[string]any](),
		"is of kind func":              refusal[struct{ F func() }](),
		"is of kind complex128":        refusal[complex128](),
		`.N is tagged "-"`: refusal[struct {
			N int `json:"-"`
		}](),
		".Shop names two fields": refusal[struct {
			base
			other
		}](),
		"embeds time.Time": refusal[struct {
			time.Time
			N int
		}](),
		"is embedded":               refusal[struct{ *base }](),
		"*int holds a pointer":      keyRefusal[*int](),
		"such as a time's UnixNano": keyRefusal[struct{ Minute time.Time }](),
	} {
		assert.ErrorContains(t, err, want)
	}
	assert.NoError(t, keyRefusal[netip.Addr]())
}

func TestANaNKeyFailsWhenWritten(t *testing.T) {
	c, err := codec.ForKey[float64]()
	require.NoError(t, err)
	var w codec.Writer
	c.Write(&w, math.NaN())
	assert.ErrorContains(t, w.Err, "NaN")
}

func TestAClonePinsAndSharesNothing(t *testing.T) {
	c, err := codec.For[order]()
	require.NoError(t, err)
	assert.True(t, c.Mutable)
	buffer := strings.Repeat("x", 100)
	original := order{base: base{buffer[:3]}, Tags: map[base][]string{{}: {"a"}}, Big: big.NewInt(1)}
	clone := c.Clone(original)
	original.Tags[base{}][0] = "changed"
	original.Big.SetInt64(2)
	assert.Equal(t, order{base: base{"xxx"}, Tags: map[base][]string{{}: {"a"}}, Big: big.NewInt(1)}, clone)
	assert.NotSame(t, unsafe.StringData(buffer), unsafe.StringData(clone.Shop))
}

func TestDirectEncodingsDoNotAllocate(t *testing.T) {
	keys, _ := codec.For[string]()
	values, _ := codec.For[id]()
	w, r := &codec.Writer{Bytes: make([]byte, 0, 64)}, new(codec.Reader)
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		w.Bytes = w.Bytes[:0]
		values.Write(w, 300)
		keys.Write(w, "word")
		r.Bytes = w.Bytes
		values.Read(r)
	}))
}

func TestCutInputIsAnError(t *testing.T) {
	c, _ := codec.For[order]()
	var w codec.Writer
	c.Write(&w, order{Cents: 1})
	for n := range len(w.Bytes) {
		r := codec.Reader{Bytes: w.Bytes[:n]}
		c.Read(&r)
		assert.Error(t, r.Err, "%d bytes", n)
	}
}

// A celsius marshals itself, so its schema does not show that it is a float.
type celsius float64

func (c celsius) MarshalBinary() ([]byte, error) { return fmt.Append(nil, float64(c)), nil }

func (c *celsius) UnmarshalBinary(data []byte) error {
	_, err := fmt.Sscan(string(data), (*float64)(c))
	return err
}

func TestANaNFailsInAKeyThatMarshalsItself(t *testing.T) {
	c, err := codec.ForKey[celsius]()
	require.NoError(t, err)
	var w codec.Writer
	c.Write(&w, 20)
	require.NoError(t, w.Err)
	c.Write(&w, celsius(math.NaN()))
	assert.ErrorContains(t, w.Err, "NaN")
}
