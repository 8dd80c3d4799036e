// Package memory knows how much memory the process has, and shares out the part that is for state.
package memory

import (
	"errors"
	"math"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Total returns the bytes that the process may use: the least of GOMEMLIMIT, its
// container's limit and the machine's.
var Total = sync.OnceValue(func() int {
	total, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	if err != nil {
		total = math.MaxInt
	}
	return int(min(total, uint64(debug.SetMemoryLimit(-1)), math.MaxInt))
})

// ErrLimit is wrapped by the error for a value that is too large for the state's memory.
var ErrLimit = errors.New("a value is too large for the job's memory")

// DefaultLimit returns the memory for the state of all the jobs that set no limit of their own. The
// rest is for batches, for merges, and for the collector, which lets the heap double.
func DefaultLimit() int {
	const program = 64 << 20 // what a process takes whatever its size
	return max(Total()-program, Total()/2) / 5
}

// DefaultBudget returns the bytes that one batch may hold while it fills.
func DefaultBudget() int { return min(256<<20, eachRun()/32) }

// BatchState returns the bytes that one batch may spend on updating state, beyond the limit.
func BatchState() int { return eachRun() / 12 }

// eachRun returns an equal share of the memory, among the runs that the process now has.
func eachRun() int {
	mu.Lock()
	defer mu.Unlock()
	runs := 0
	for _, shared := range accounts {
		runs += len(shared)
	}
	return Total() / max(runs, 1)
}

// An Account is one run's part in a limit that it may share with others. It is safe for
// concurrent use.
type Account struct {
	pool pool
	used int
}

// A pool is a limit. The shards of a job share one, and so do all jobs that have the default.
type pool struct {
	job   string
	limit int
}

var (
	mu       sync.Mutex
	accounts = map[pool][]*Account{}
)

// Open returns an account with a job's limit, or with the default one if that is zero. The caller
// must close it.
func Open(job string, limit int) *Account {
	a := &Account{pool: pool{job, limit}}
	if limit == 0 {
		a.pool = pool{limit: DefaultLimit()}
	}
	mu.Lock()
	defer mu.Unlock()
	accounts[a.pool] = append(accounts[a.pool], a)
	return a
}

// Close leaves the account's part to the others.
func (a *Account) Close() {
	mu.Lock()
	defer mu.Unlock()
	accounts[a.pool] = slices.DeleteFunc(accounts[a.pool], func(other *Account) bool { return other == a })
	if len(accounts[a.pool]) == 0 {
		delete(accounts, a.pool)
	}
}

// Limit returns the limit that the account shares.
func (a *Account) Limit() int { return a.pool.limit }

// Allowance notes how many bytes the run holds, and returns how many it may: all that the others
// leave, but at least an equal part.
func (a *Account) Allowance(used int) int {
	mu.Lock()
	defer mu.Unlock()
	a.used = used
	left := a.pool.limit
	for _, other := range accounts[a.pool] {
		if other != a {
			left -= other.used
		}
	}
	return max(left, a.pool.limit/max(len(accounts[a.pool]), 1))
}
