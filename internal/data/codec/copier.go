package codec

import "reflect"

// A copier copies a pointer, a slice or a map. It takes two steps, so that a copy
// exists before the parts that refer back to it are made.
type copier struct {
	allocate func(original reflect.Value) reflect.Value
	fill     func(fresh, original reflect.Value, c copying) bool
}

func (r copier) detach(v reflect.Value, c copying) bool {
	switch {
	case v.IsNil():
		return true
	case c.graph != nil:
		v.Set(c.graph.copyOf(v, r))
		return true
	case c.depth == usualDepth:
		return false
	}
	fresh := r.allocate(v)
	done := r.fill(fresh, v, copying{depth: c.depth + 1})
	v.Set(fresh)
	return done
}

// copyOf returns the one copy of a reference, which may be yet to fill.
func (g *graphCopy) copyOf(v reflect.Value, r copier) reflect.Value {
	ref := referenceOf(v)
	if fresh, ok := g.copies[ref]; ok {
		return fresh
	}
	fresh, original := r.allocate(v), reflect.ValueOf(v.Interface()) // since v is about to be set
	g.copies[ref] = fresh
	g.pending = append(g.pending, func() { r.fill(fresh, original, copying{graph: g}) })
	return fresh
}

func pointerCopier(target detachFunc) copier {
	return copier{
		allocate: func(v reflect.Value) reflect.Value { return reflect.New(v.Type().Elem()) },
		fill: func(fresh, original reflect.Value, c copying) bool {
			fresh.Elem().Set(original.Elem())
			return target.apply(fresh.Elem(), c)
		},
	}
}

func sliceCopier(elements detachFunc) copier {
	return copier{
		allocate: func(v reflect.Value) reflect.Value { return reflect.MakeSlice(v.Type(), v.Len(), v.Len()) },
		fill: func(fresh, original reflect.Value, c copying) bool {
			reflect.Copy(fresh, original)
			return elements.apply(fresh, c)
		},
	}
}

func mapCopier(keys, values detachFunc) copier {
	return copier{
		allocate: func(v reflect.Value) reflect.Value { return reflect.MakeMapWithSize(v.Type(), v.Len()) },
		fill: func(fresh, original reflect.Value, c copying) bool {
			key, value := reflect.New(fresh.Type().Key()).Elem(), reflect.New(fresh.Type().Elem()).Elem()
			for entries := original.MapRange(); entries.Next(); {
				key.SetIterKey(entries)
				value.SetIterValue(entries)
				if !keys.apply(key, c) || !values.apply(value, c) {
					return false
				}
				fresh.SetMapIndex(key, value)
			}
			return true
		},
	}
}
