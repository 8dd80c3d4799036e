//go:build !real

package testserver

const realOnly = false
