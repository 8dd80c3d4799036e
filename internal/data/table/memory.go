package table

// Make is make, for a slice that may be large.
func Make[T any](length, capacity int) []T {
	s := make([]T, length, capacity)
	if capacity*SizeOf[T]() >= 2*hugePage {
		preferHugePages(bytesOf(s[:capacity]))
	}
	return s
}

const hugePage = 2 << 20

// Extend lengthens s to at least n elements, doubling its capacity when it must
// grow. What lies between its length and its capacity must be zero.
func Extend[T any](s []T, n int) []T { return extend(s, n, cap(s)) }

func extend[T any](s []T, n, growth int) []T {
	if n > cap(s) {
		s = append(Make[T](0, max(n, cap(s)+growth)), s...)
	}
	return s[:max(n, len(s))]
}

func resize[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n, n+n/4)
	}
	return s[:n]
}
