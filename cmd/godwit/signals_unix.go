//go:build unix

package main

import (
	"errors"
	"os"
	"syscall"
)

var stopSignals = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGUSR1}

func isClosedPipe(err error) bool { return errors.Is(err, syscall.EPIPE) }
