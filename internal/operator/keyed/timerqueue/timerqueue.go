// Package timerqueue finds the keys whose time has come, without looking at others.
package timerqueue

import "container/heap"

// A Queue holds at most one time for each key. Keys are small numbers, and
// times are positive. Its cost is lowest when many keys share a time. The zero
// value is ready to use.
type Queue struct {
	at    []int64 // by key: its time, or zero
	keys  map[int64][]int32
	times times // those of keys
	filed int   // how many keys are in keys, counting those since brought forward
}

// Wake makes sure that a key is due no later than t. A key that is already due
// earlier stays so: putting a deadline off costs nothing, and the caller checks
// what is really due.
func (q *Queue) Wake(key int32, t int64) {
	for int(key) >= len(q.at) {
		q.at = append(q.at, 0)
	}
	if q.at[key] != 0 && q.at[key] <= t {
		return
	}
	if q.filed > 2*len(q.at) {
		q.refile()
	}
	q.file(key, t)
}

func (q *Queue) file(key int32, t int64) {
	if q.keys == nil {
		q.keys = map[int64][]int32{}
	}
	if q.keys[t] == nil {
		heap.Push(&q.times, t)
	}
	q.at[key], q.keys[t], q.filed = t, append(q.keys[t], key), q.filed+1
}

// refile drops the entries that keys left behind when they were brought forward.
func (q *Queue) refile() {
	q.keys, q.times, q.filed = nil, nil, 0
	for key, t := range q.at {
		if t != 0 {
			q.file(int32(key), t)
		}
	}
}

// Memory estimates the bytes that the queue has allocated.
func (q *Queue) Memory() int { return 8*cap(q.at) + 6*q.filed + 64*len(q.times) }

// Due removes and returns the keys whose time is now or earlier.
func (q *Queue) Due(now int64) (due []int32) {
	for len(q.times) > 0 && q.times[0] <= now {
		t := q.times[0]
		for _, key := range q.keys[t] {
			if q.at[key] == t { // or else it was brought forward
				q.at[key], due = 0, append(due, key)
			}
		}
		q.filed -= len(q.keys[t])
		delete(q.keys, t)
		heap.Pop(&q.times)
	}
	return due
}

type times []int64

func (h times) Len() int           { return len(h) }
func (h times) Less(i, j int) bool { return h[i] < h[j] }
func (h times) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *times) Push(t any)        { *h = append(*h, t.(int64)) }
func (h *times) Pop() any          { *h = (*h)[:len(*h)-1]; return nil }
