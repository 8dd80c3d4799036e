package main

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/data/codec"
)

func FuzzParseTime(f *testing.F) {
	f.Add("2026-03-08 17:30:05.25 +0800")
	f.Add("2026-03-08T17:30")
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := parseTime(text, time.UTC)
		if want, err := time.Parse(time.RFC3339, text); err == nil {
			require.True(t, ok && got.Equal(want))
		}
		if _, offset := got.Zone(); ok && max(offset, -offset) < 24*3600 {
			again, ok := parseTime(got.Format(time.RFC3339Nano), time.UTC)
			require.True(t, ok && again.Equal(got))
		}
	})
}

func FuzzParseDuration(f *testing.F) {
	f.Add("PT1.5S", uint32(1), uint32(2), uint32(3), uint32(4))
	f.Add("1h30m", uint32(106752), uint32(0), uint32(0), uint32(0))
	f.Fuzz(func(t *testing.T, text string, days, hours, minutes, seconds uint32) {
		if d, ok := parseDuration(text); ok {
			again, ok := parseDuration(d.String())
			require.True(t, ok && again == d && d >= 0)
		}
		want := ((int64(days)*24+int64(hours))*60+int64(minutes))*60 + int64(seconds)
		got, ok := parseDuration(fmt.Sprintf("P%dDT%dH%dM%dS", days, hours, minutes, seconds))
		require.Equal(t, want <= math.MaxInt64/int64(time.Second), ok)
		require.True(t, !ok || got == time.Duration(want)*time.Second)
	})
}

func FuzzParseRange(f *testing.F) {
	f.Add("1041-1050")
	f.Add("0-9223372036854775807")
	f.Fuzz(func(t *testing.T, text string) {
		if first, last, err := parseRange(text); err == nil {
			require.True(t, 0 <= first && first < last+1)
		}
	})
}

// FuzzValue checks that a stored value prints as JSON, and that --key finds it by that.
func FuzzValue(f *testing.F) {
	f.Add([]byte("\xa2\x61a\x01\x61b\x82\xf9\x7e\x00\x41x"))
	f.Add([]byte("\xa1\xa1\x61k\x01\xc2\x49\x01\x00\x00\x00\x00\x00\x00\x00\x00"))
	f.Add([]byte("\x44\x7f\x00\x00\x01")) // a key of type [4]byte
	f.Add([]byte("\xc0\x742026-03-08T17:30:05Z"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var w codec.Writer
		w.Blob(data)
		schema := codec.Schema{"": "struct"}
		value, err := decode(schema, string(w.Bytes))
		if err != nil {
			return
		}
		printed := toJSON(value)
		require.True(t, json.Valid([]byte(printed)), printed)
		key, err := parseKey(schema, printed)
		require.NoError(t, err)
		require.True(t, keyMatcher(key)(value), printed)
	})
}
