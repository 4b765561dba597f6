package main

import (
	"os"
	"os/exec"
)

// The simulator is the test binary of package sched, since the policies that it measures are internal to package host.
func (b *bench) buildSimulator() (string, error) {
	return b.compile(root, "simulate", "./host/internal/sched", "test", "-c")
}

// placement runs the simulator, which prints its own tables.
func (b *bench) placement() error {
	simulator, err := b.buildSimulator()
	if err != nil {
		return err
	}
	cmd := exec.Command(simulator, "-parts=spawning,distance,balancing,resources,room,paging")
	if b.quick {
		cmd.Args = append(cmd.Args, "-quick")
	}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return err
	}
	return b.graphs()
}
