package sst

import (
	"iter"
	"slices"
)

// A ref is a hash in its high half, and the offset of what has that hash in its low half.
type ref uint64

func makeRef(hash uint32, offset int) ref { return ref(hash)<<32 | ref(offset) }

func (r ref) hash() uint32 { return uint32(r >> 32) }
func (r ref) offset() int  { return int(uint32(r)) }

// sortRefs sorts refs whose offsets are already in order. It is a radix sort, which works in
// spare, and returns that for the next call.
func sortRefs(refs, spare []ref) []ref {
	const digitBits, digits = 11, 3
	if len(refs) < 1<<digitBits/4 {
		slices.Sort(refs)
		return spare
	}
	digit := func(r ref, place int) uint32 { return r.hash() >> (place * digitBits) & (1<<digitBits - 1) }
	var starts [digits][1 << digitBits]uint32
	for _, r := range refs {
		starts[0][digit(r, 0)]++
		starts[1][digit(r, 1)]++
		starts[2][digit(r, 2)]++
	}
	spare = slices.Grow(spare[:0], len(refs))[:len(refs)]
	from, to := refs, spare
	for place := range digits {
		next, sum := &starts[place], uint32(0)
		for i, count := range next {
			next[i], sum = sum, sum+count
		}
		for _, r := range from {
			at := &next[digit(r, place)]
			to[*at] = r
			*at++
		}
		from, to = to, from
	}
	copy(refs, from)
	return spare
}

// collisions yields each run of two or more sorted refs that have one hash.
func collisions(refs []ref) iter.Seq[[]ref] {
	return func(yield func([]ref) bool) {
		for i := 1; i < len(refs); i++ {
			if refs[i].hash() != refs[i-1].hash() {
				continue
			}
			first := i - 1
			for i < len(refs) && refs[i].hash() == refs[first].hash() {
				i++
			}
			if !yield(refs[first:i]) {
				return
			}
		}
	}
}
