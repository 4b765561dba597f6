package main

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

var stopSignals = []os.Signal{os.Interrupt, syscall.SIGTERM}

func isClosedPipe(err error) bool {
	return errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA)
}
