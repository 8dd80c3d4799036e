package table

import "github.com/weirstream/weir/internal/data/erased"

// Extend lengthens s to at least n elements, doubling its capacity when it must
// grow. What lies between its length and its capacity must be zero.
func Extend[T any](s []T, n int) []T {
	if n > cap(s) {
		s = append(erased.As[T](erased.Make(erased.TypeOf[T](), 0, max(n, 2*cap(s)))), s...)
	}
	return s[:max(n, len(s))]
}

func resize[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n, n+n/4)
	}
	return s[:n]
}
