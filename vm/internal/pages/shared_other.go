//go:build !linux

package pages

import "errors"

// Shared is memory that can lie in many mappings at once. There is none on this system.
type Shared struct{ Bytes []byte }

// NewShared returns nil.
func NewShared(int) *Shared { return nil }

// MapOver fails.
func (*Shared) MapOver([]byte, int) error { return errors.ErrUnsupported }

// Discard leaves the pages to go with their mapping.
func Discard([]byte) {}
