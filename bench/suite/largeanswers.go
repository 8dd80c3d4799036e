package main

import (
	"github.com/weirstream/weir/bench/internal/contest"
	"github.com/weirstream/weir/bench/internal/keyspace"
)

// lastTotals has a row for each sampled key that occurs in a range of records: its count since the
// very first record. That is the last total that an engine emits for it, however it cuts batches.
func lastTotals(space keyspace.Space, from, until int) contest.Result {
	totals := map[string]int{}
	emitted := map[string]int{}
	var key []byte
	for i := range until {
		key = space.AppendKey(key[:0], space.Number(i))
		if !keyspace.Sampled(string(key)) {
			continue
		}
		totals[string(key)]++
		if i >= from {
			emitted[string(key)] = totals[string(key)]
		}
	}
	answer := contest.Result{Records: until - from}
	for key, total := range emitted {
		answer.Add(key, total)
	}
	return answer
}

// newIDs has a row for each id that first occurs in a range of records.
func newIDs(space keyspace.Space, from, until int) contest.Result {
	answer := contest.Result{Records: until - from}
	seen := make([]bool, until)
	var id []byte
	for i := range until {
		number := space.Number(i)
		if !seen[number] && i >= from {
			id = space.AppendKey(id[:0], number)
			answer.Add(keyspace.Tail(string(id)), 1)
		}
		seen[number] = true
	}
	return answer
}
