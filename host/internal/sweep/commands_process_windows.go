package sweep

import (
	"os/exec"

	"github.com/godwit-vm/godwit/internal/machine"
)

func start(cmd *exec.Cmd) error { return cmd.Start() }

// A guard needs no process here, since the system itself can kill what this one leaves.
type guard struct{}

func startGuard(string) *guard { return nil }

func (*guard) expect(string) (forget func()) { return func() {} }

func (*guard) watch(f machine.Family) (forget func()) {
	f.KillOnClose()
	return func() {}
}

func (*guard) stop() {}
