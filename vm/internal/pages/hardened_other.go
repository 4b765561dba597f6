//go:build !darwin

package pages

// Hardened is false here: where code may not be run, [Seal] says so.
func Hardened() bool { return false }
