package kafka_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/source/kafka"
)

type purchase struct {
	Shop   string           `json:"shop"`
	Cents  int32            `json:"cents"`
	Amount int64            `json:"amount"`
	Stock  uint64           `json:"stock"`
	Serial int64            `json:"serial,string"`
	Price  float64          `json:"price"`
	Exact  json.Number      `json:"exact"`
	At     time.Time        `json:"at"`
	Tags   []string         `json:"tags"`
	Image  []byte           `json:"image"`
	Sizes  map[int8]float32 `json:"sizes"`
	Extra  any              `json:"extra"`
	Gift   *purchase        `json:"gift"`
}

func decodePurchase(value string) (purchase, error) {
	return kafka.JSON[purchase](kafka.Record{Value: []byte(value)})
}

func FuzzJSONAgreesWithTheStandardLibrary(f *testing.F) {
	for _, value := range []string{
		`{"shop":"s1","cents":250,"price":2.5e0,"at":"2026-03-08T17:30:05+08:00","tags":["a","热"],"more":{"x":[1,null]}}`,
		`{"serial":"7","image":"AAE=","sizes":{"-1":1e38},"extra":[{"a":1}],"gift":{"stock":18446744073709551615}}`,
		" {\"SHOP\":\"\\u70ed\\n\\ud83d\\ude00\\ud83d\"}\r\n", "{\"shop\":\"\xff\"}", `{"shop":null}`, `null`, `{"cents":1,"cents":2}`,
		``, `{`, `{} {}`, `{}x`, `[]`, `{"cents":2.5}`, `{"cents":"1"}`, `{"cents":01}`, `{"cents":3000000000}`, `{"cents":92233720368547758070}`,
		`{"at":"yesterday"}`, `{"more":tru}`, `{"more":[1,]}`, `{"shop":"a",}`, "{\"shop\":\"a\nb\"}", `{"shop":"\x"}`,
		`{"amount":25000000000000000000}`, `{"stock":25000000000000000000}`, `{"at":"2026-03-08T09:30:00\u002B01:00"}`, `{"exact":"12.50"}`,
	} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		var want purchase
		wantErr := json.Unmarshal([]byte(value), &want)
		got, err := decodePurchase(value)
		require.Equal(t, wantErr == nil, err == nil, "%q: %v, not %v", value, err, wantErr)
		if err == nil {
			require.Equal(t, want, got, value)
		}
	})
}

func TestJSONRefusesANumberThatDoesNotFit(t *testing.T) {
	_, err := decodePurchase(`{"amount":25000000000000000000}`)
	require.ErrorContains(t, err, "25000000000000000000")
}

func TestJSONReadsEscapedTimesAndQuotedNumbers(t *testing.T) {
	got, err := decodePurchase(`{"at":"2026-03-08T09:30:00\u002B01:00","exact":"12.50"}`)
	require.NoError(t, err)
	require.Equal(t, time.Date(2026, 3, 8, 8, 30, 0, 0, time.UTC), got.At.UTC())
	require.Equal(t, json.Number("12.50"), got.Exact)
}

func TestJSONNamesSchemaRegistryFraming(t *testing.T) {
	framed := kafka.Record{Value: []byte("\x00\x00\x00\x01\x02" + `{"cents":250}`)}
	_, err := kafka.JSON[purchase](framed)
	require.ErrorContains(t, err, "schema registry's framing")
	require.ErrorContains(t, err, "schema id 258")
	require.ErrorContains(t, err, "Value[5:]")

	framed.Value = framed.Value[5:]
	got, err := kafka.JSON[purchase](framed)
	require.NoError(t, err)
	require.Equal(t, purchase{Cents: 250}, got)

	_, err = decodePurchase("\x00\x00")
	require.Error(t, err)
	require.NotContains(t, err.Error(), "registry")
}
