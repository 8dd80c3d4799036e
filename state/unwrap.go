package state

import (
	"context"
	"errors"
)

// SelfBlob is the name of a blob that no job writes. A store that answers a Get
// of it with [Self] can be found by [Unwrap].
const SelfBlob = "weir-self"

// Self returns the error with which a store answers a Get of [SelfBlob]. It
// wraps [ErrNotFound].
func Self(store Store) error { return selfError{store} }

type selfError struct{ store Store }

func (selfError) Error() string { return ErrNotFound.Error() }
func (selfError) Unwrap() error { return ErrNotFound }

// Unwrap returns the store that s wraps, or s itself if no store identifies itself. A wrapper hides
// a store's type and its optional methods, but it has to pass Get on, so Unwrap asks with a Get of
// [SelfBlob]. The stores of this module answer without any I/O.
func Unwrap(ctx context.Context, s Store, job string) Store {
	if s == nil {
		return nil
	}
	_, err := s.Get(ctx, job, SelfBlob)
	if self, ok := errors.AsType[selfError](err); ok {
		return self.store
	}
	return s
}
