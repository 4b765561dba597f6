//go:build !amd64 && !arm64

package simd

func tunedSets() []*Set { return nil }
