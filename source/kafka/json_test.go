package kafka_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/source/kafka"
)

type purchase struct {
	Shop  string    `json:"shop"`
	Cents int32     `json:"cents"`
	Price float64   `json:"price"`
	At    time.Time `json:"at"`
	Tags  []string  `json:"tags"`
}

func TestJSONAgreesWithTheStandardLibrary(t *testing.T) {
	for _, value := range []string{
		`{"shop":"s1","cents":250,"price":2.5e0,"at":"2026-03-08T17:30:05+08:00","tags":["a","热"],"more":{"x":[1,null]}}`,
		" {\"SHOP\":\"\\u70ed\\n\\ud83d\\ude00\\ud83d\"}\r\n", "{\"shop\":\"\xff\"}", `{"shop":null}`, `null`, `{"cents":1,"cents":2}`,
		``, `{`, `{} {}`, `{}x`, `[]`, `{"cents":2.5}`, `{"cents":"1"}`, `{"cents":01}`, `{"cents":3000000000}`, `{"cents":92233720368547758070}`,
		`{"at":"yesterday"}`, `{"more":tru}`, `{"more":[1,]}`, `{"shop":"a",}`, "{\"shop\":\"a\nb\"}", `{"shop":"\x"}`,
	} {
		var want purchase
		wantErr := json.Unmarshal([]byte(value), &want)
		got, err := kafka.JSON[purchase](kafka.Record{Value: []byte(value)})
		require.Equal(t, wantErr == nil, err == nil, "%q: %v, not %v", value, err, wantErr)
		if err == nil {
			require.True(t, want.At.Equal(got.At), value)
			got.At = want.At
			require.Equal(t, want, got, value)
		}
	}
}
