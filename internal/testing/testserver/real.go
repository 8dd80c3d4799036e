//go:build real

package testserver

const realOnly = true
