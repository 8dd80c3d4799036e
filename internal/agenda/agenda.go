// Package agenda finds the keys whose time has come, without looking at others.
package agenda

import "container/heap"

// An Agenda holds at most one time for each key. Keys are small numbers, and
// times are positive. Its cost is lowest when many keys share a time. The zero
// value is ready to use.
type Agenda struct {
	at    []int64 // by key: its time, or zero
	keys  map[int64][]int32
	times times // those of keys
	filed int   // how many keys are in keys, counting those since brought forward
}

// Wake makes sure that a key is due no later than t. A key that is already due
// earlier stays so: putting a deadline off costs nothing, and the caller checks
// what is really due.
func (a *Agenda) Wake(key int32, t int64) {
	for int(key) >= len(a.at) {
		a.at = append(a.at, 0)
	}
	if a.at[key] != 0 && a.at[key] <= t {
		return
	}
	if a.filed > 2*len(a.at) {
		a.refile()
	}
	a.file(key, t)
}

func (a *Agenda) file(key int32, t int64) {
	if a.keys == nil {
		a.keys = map[int64][]int32{}
	}
	if a.keys[t] == nil {
		heap.Push(&a.times, t)
	}
	a.at[key], a.keys[t], a.filed = t, append(a.keys[t], key), a.filed+1
}

// refile drops the entries that keys left behind when they were brought forward.
func (a *Agenda) refile() {
	a.keys, a.times, a.filed = nil, nil, 0
	for key, t := range a.at {
		if t != 0 {
			a.file(int32(key), t)
		}
	}
}

// Due removes and returns the keys whose time is now or earlier.
func (a *Agenda) Due(now int64) (due []int32) {
	for len(a.times) > 0 && a.times[0] <= now {
		t := a.times[0]
		for _, key := range a.keys[t] {
			if a.at[key] == t { // or else it was brought forward
				a.at[key], due = 0, append(due, key)
			}
		}
		a.filed -= len(a.keys[t])
		delete(a.keys, t)
		heap.Pop(&a.times)
	}
	return due
}

type times []int64

func (h times) Len() int           { return len(h) }
func (h times) Less(i, j int) bool { return h[i] < h[j] }
func (h times) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *times) Push(t any)        { *h = append(*h, t.(int64)) }
func (h *times) Pop() any          { *h = (*h)[:len(*h)-1]; return nil }
