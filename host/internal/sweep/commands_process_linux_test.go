package sweep

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/godwit-vm/godwit/internal/machine"
)

func TestTheGuardEndsACommandWhoseGroupItWasNotYetTold(t *testing.T) {
	root := t.TempDir()
	g := startGuard(root)
	begin := func(name string) (cmd *exec.Cmd, finish func() error) {
		cmd = exec.Command("cat")
		cmd.Dir = filepath.Join(root, name)
		machine.Isolate(cmd)
		input, err := cmd.StdinPipe()
		must(t, err)
		must(t, os.Mkdir(cmd.Dir, 0o777))
		must(t, cmd.Start())
		return cmd, func() error {
			must(t, input.Close())
			return cmd.Wait()
		}
	}
	starting, finishStarting := begin("1")
	other, finishOther := begin("2")
	g.expect(starting.Dir)
	g.expect(other.Dir)()
	g.stop() // To the guard, this is the death of the sweep.
	if finishStarting() == nil {
		t.Error("a command that was starting has outlived its sweep")
	}
	if err := finishOther(); err != nil {
		t.Errorf("a process in a folder that was forgotten: %v", err)
	}
}
