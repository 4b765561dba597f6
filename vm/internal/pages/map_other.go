//go:build !unix && !windows

package pages

import "errors"

// Map returns n bytes of zeroed memory. This system has only Go's.
func Map(n int) ([]byte, error) { return make([]byte, n), nil }

// Unmap leaves the memory to Go's collector.
func Unmap([]byte) {}

// Seal fails: this system has no executable memory.
func Seal([]byte) error { return errors.ErrUnsupported }
