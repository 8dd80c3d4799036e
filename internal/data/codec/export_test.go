package codec

import "reflect"

// Dynamic is the CBOR half of a [Codec], for a type that is made at run time.
type Dynamic struct {
	of     reflect.Type
	coder  *coder
	detach detachFunc
}

func ForType(t reflect.Type) (Dynamic, error) {
	if _, err := inspect(t); err != nil {
		return Dynamic{}, err
	}
	return Dynamic{t, coders{}.of(t), detacher(t, map[reflect.Type]*detachFunc{})}, nil
}

func (d Dynamic) Encode(v reflect.Value) ([]byte, error) {
	var w Writer
	d.coder.write(&w, v)
	return w.Bytes, w.Err
}

func (d Dynamic) Decode(data []byte) (reflect.Value, error) {
	v, r := reflect.New(d.of).Elem(), Reader{Bytes: data}
	d.coder.read(&r, v)
	r.check(!r.More())
	return v, r.Err
}

func (d Dynamic) Clone(v reflect.Value) reflect.Value {
	clone := reflect.New(d.of).Elem()
	clone.Set(v)
	d.detach.apply(clone, copying{})
	return clone
}
