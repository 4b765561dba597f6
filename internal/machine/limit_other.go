//go:build !linux

package machine

func addressSpace() uint64 { return ^uint64(0) }
