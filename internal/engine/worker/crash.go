package worker

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/weirstream/weir/internal/retry"
)

// A crash is the error for a user's function that did not return.
type crash struct {
	value any // what it panicked with, or nil if it called runtime.Goexit
	stack []byte
}

func (c *crash) Error() string {
	if c.value == nil {
		return fmt.Sprintf("runtime.Goexit was called, as t.Fatal does\n\n%s", c.stack)
	}
	return fmt.Sprintf("panic: %v\n\n%s", c.value, c.stack)
}

// Catch calls f and returns its error. If f crashes, the error says so and is
// permanent. F gets a goroutine of its own, since nothing can stop a Goexit.
func Catch(f func() error) error {
	result := make(chan error, 1)
	go func() {
		returned := false
		defer func() {
			if !returned {
				result <- retry.Permanent(&crash{recover(), debug.Stack()})
			}
		}()
		result <- f()
		returned = true
	}()
	return <-result
}

// Crashed reports whether err comes from a panic or from runtime.Goexit.
func Crashed(err error) bool {
	_, crashed := errors.AsType[*crash](err)
	return crashed
}

// Panicked reports whether err comes from a panic.
func Panicked(err error) bool {
	c, crashed := errors.AsType[*crash](err)
	return crashed && c.value != nil
}
