//go:build unix

package main

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// stopSignals are Ctrl-C, a closed terminal, and those by which batch systems warn a job:
// SIGTERM for all, SIGUSR1 for Slurm and Grid Engine, and SIGUSR2 and SIGXCPU for LSF and Grid Engine.
func stopSignals() []os.Signal {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGXCPU}
	if !signal.Ignored(syscall.SIGHUP) { // As under nohup.
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

func isClosedPipe(err error) bool { return errors.Is(err, syscall.EPIPE) }
