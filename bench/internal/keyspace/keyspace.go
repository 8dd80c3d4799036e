// Package keyspace makes the records of the workloads with large state. A record is a function of
// its index alone, so any part of the input can be made again. Keyspace.java, among the peers,
// must give the same records.
package keyspace

import (
	"fmt"
	"math/bits"
)

// A Draw is a way to choose each record's key.
type Draw string

const (
	// Uniform draws keys of 16 bytes, all equally often.
	Uniform Draw = "uniform"
	// Zipf draws keys of 16 bytes, the kth with weight 1/k.
	Zipf Draw = "zipf"
	// IDs draws ids of 36 bytes. One in ten repeats that of any earlier record, and the rest are new.
	IDs Draw = "ids"
)

// A Space is an endless series of records, each of which is just a key.
type Space struct {
	Draw Draw
	// Keys is how many keys there are to draw from. IDs has no such limit.
	Keys int
}

// Check reports whether the space can be used.
func (s Space) Check() error {
	if s.Draw == IDs || (s.Draw == Uniform || s.Draw == Zipf) && s.Keys > 0 {
		return nil
	}
	return fmt.Errorf("cannot draw %q from %d keys; try draw=uniform keys=1000", s.Draw, s.Keys)
}

// Number returns the number of a record's key. It is below Keys or, for IDs, at most the index.
func (s Space) Number(index int) int {
	switch s.Draw {
	case Uniform:
		return below(mix(uint64(index)), s.Keys)
	case Zipf:
		return zipfRank(mix(uint64(index)), s.Keys) - 1
	default:
		return firstUse(index)
	}
}

// zipfRank picks a power of two, then a rank k between it and the next, and keeps that with a
// chance of power/k. That takes only integers, so Go and Java agree on it.
func zipfRank(random uint64, keys int) int {
	for ; ; random = mix(random) {
		power := 1 << below(random, bits.Len(uint(keys)))
		random = mix(random)
		rank := power + below(random, power)
		random = mix(random)
		if rank <= keys && below(random, rank) < power {
			return rank
		}
	}
}

// firstUse follows repeats back to the record that brought in an id.
func firstUse(index int) int {
	for index > 0 {
		random := mix(uint64(index))
		if below(random, 10) != 0 {
			break
		}
		index = below(mix(random), index)
	}
	return index
}

func below(random uint64, n int) int { return int(random >> 1 % uint64(n)) }

// mix is a step of SplitMix64. No two numbers give the same result.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
