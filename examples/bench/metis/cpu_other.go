//go:build !unix

package main

import "time"

var started = time.Now()

// cpuTime makes do with the wall clock.
func cpuTime() time.Duration { return time.Since(started) }
