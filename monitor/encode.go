package monitor

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"math"
)

// These are the most bytes of JSON that one record may take, in a sample and when it is looked up.
const (
	sampledBytes = 4 << 10
	foundBytes   = 1 << 20
)

var lenient = jsonv2.JoinOptions(json.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsonv2.WithMarshalers(jsonv2.JoinMarshalers(
	jsonv2.MarshalToFunc(nameNonFinite[float32]), jsonv2.MarshalToFunc(nameNonFinite[float64]))))

// nameNonFinite writes NaN and the infinities, which JSON lacks, as strings.
func nameNonFinite[F float32 | float64](out *jsontext.Encoder, f F) error {
	if !math.IsNaN(float64(f)) && !math.IsInf(float64(f), 0) {
		return errors.ErrUnsupported // This selects the usual encoding.
	}
	return out.WriteToken(jsontext.String(fmt.Sprint(f)))
}

// encode returns a user's record as JSON, or a string that says why it cannot.
// It does not fall back on fmt, which would show fields that JSON keeps private.
func encode(record any, limit int) json.RawMessage {
	out := cappedBuffer{room: limit}
	err := jsonv2.MarshalWrite(&out, record, lenient)
	switch {
	case errors.Is(err, errFull):
		return note("too large to show: %s…", first(200, out.data))
	case err != nil:
		return note("cannot be shown: %s", redact(err))
	}
	return bytes.TrimSpace(out.data)
}

func note(format string, args ...any) json.RawMessage {
	text, _ := json.Marshal(fmt.Sprintf(format, args...)) // any string can be
	return text
}

var errFull = errors.New("full")

// A cappedBuffer fails once it is full, which stops the encoder early.
type cappedBuffer struct {
	data []byte
	room int
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	fits := first(b.room-len(b.data), p)
	b.data = append(b.data, fits...)
	if len(fits) < len(p) {
		return len(fits), errFull
	}
	return len(p), nil
}
