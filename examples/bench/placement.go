package main

import (
	"os"
	"os/exec"
)

// placement runs the simulator, which prints its own tables. It is a command apart,
// since the policies that it measures are internal to package host.
func (b *bench) placement() error {
	simulator, err := b.build("simulate", "./host/internal/sched/simulate")
	if err != nil {
		return err
	}
	cmd := exec.Command(simulator)
	if b.quick {
		cmd.Args = append(cmd.Args, "-quick")
	}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return err
	}
	return b.graphs()
}
