package streamtest

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/terminal"
)

// compare returns how got differs from want, whatever their order. Its error
// completes a sentence whose subject is got. Only records in the same bucket are
// given to equal.
func compare[T any](got, want []T, bucket func(T) string, equal func(a, b T) bool) error {
	unmatched := map[string][]T{}
	for _, record := range got {
		key := bucket(record)
		unmatched[key] = append(unmatched[key], record)
	}
	for _, record := range want {
		key := bucket(record)
		candidates := unmatched[key]
		at := slices.IndexFunc(candidates, func(r T) bool { return equal(r, record) })
		if at < 0 {
			return fmt.Errorf("lacks %s", terminal.Sprint(record))
		}
		candidates[at], unmatched[key] = candidates[0], candidates[1:]
	}
	var extra []T
	for _, records := range unmatched {
		extra = append(extra, records...)
	}
	if len(extra) > 0 {
		return fmt.Errorf("also has %s", terminal.Sprint(extra))
	}
	return nil
}

func oneBucket[T any](T) string { return "" }

func deepEqual[T any](a, b T) bool { return reflect.DeepEqual(a, b) }

// compareStored goes by what a checkpoint would hold of each record, since a
// repeated batch is made from that, and so loses the name of a time's zone.
func compareStored[T any](got, want []T) error {
	c, err := codec.For[T]()
	if err != nil {
		return compare(got, want, oneBucket, alike)
	}
	encoding := func(record T) string {
		var w codec.Writer
		c.Write(&w, record)
		if w.Err != nil {
			return ""
		}
		return string(w.Bytes)
	}
	return compare(got, want, encoding, func(a, b T) bool { return encoding(a) != "" || alike(a, b) })
}

// alike is for records that cannot be stored. One that holds a NaN or a function
// does not even equal itself, so it is taken to match another such.
func alike[T any](a, b T) bool { return deepEqual(a, b) || !deepEqual(a, a) && !deepEqual(b, b) }
