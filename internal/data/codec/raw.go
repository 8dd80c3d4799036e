package codec

// wire names the encoding of the type as a whole.
func (s Schema) wire() string {
	switch kind := s[""]; kind {
	case "int8", "int16", "int32", "int64":
		return "int"
	case "uint8", "uint16", "uint32", "uint64":
		return "uint"
	case "float32", "float64":
		return "float"
	default:
		return kind
	}
}

// Raw returns a codec for a program that has the schema but not the type. Its
// values are the encodings themselves.
func (s Schema) Raw() *Codec[string] {
	return &Codec[string]{Schema: s, Untyped: &Untyped{Schema: s, encoding: asRaw, wire: s.wire()}}
}

// readRaw returns the bytes of the next value.
func readRaw(r *Reader, wire string) []byte {
	before := r.Bytes
	switch wire {
	case "bool", "int", "uint":
		r.Uint()
	case "float":
		r.Float()
	default:
		r.Blob()
	}
	return before[:len(before)-len(r.Bytes)]
}

// Decode turns a value of [Schema.Raw] into a string, a byte slice, a boolean, a
// number, or whatever the CBOR library makes of a value of unknown type.
func (s Schema) Decode(encoded string) (value any, _ error) {
	r := Reader{Bytes: []byte(encoded)}
	switch s.wire() {
	case "string":
		value = string(r.Blob())
	case "bytes":
		value = r.Blob()
	case "bool":
		value = r.Bool()
	case "int":
		value = r.Int()
	case "uint":
		value = r.Uint()
	case "float":
		value = r.Float()
	default:
		r.fail(decoder.Unmarshal(r.Blob(), &value))
	}
	return value, r.Err
}
