package vm_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	bc "github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

// The refusal cannot be undone, so it is made in a process of its own.
func TestInterpretsWhereExecutableMemoryIsRefused(t *testing.T) {
	if os.Getenv("GODWIT_TEST_REFUSE_EXEC") == "" {
		child := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "GODWIT_TEST_REFUSE_EXEC=1")
		switch out, err := child.CombinedOutput(); {
		case len(out) == 0 || strings.Contains(string(out), "--- SKIP"):
			t.Skipf("this kernel or emulator cannot refuse executable memory: %v\n%s", err, out)
		case err != nil:
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	if err := unix.Prctl(unix.PR_SET_MDWE, unix.PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0); err != nil {
		t.Skip(err)
	}
	spin := &bc.Func{Type: bc.FirstType, Code: []bc.Instr{{Op: bc.Loop}}}
	unit := &bc.Unit{Types: []bc.Type{{Kind: bc.KindFunc, Elems: []bc.TypeID{bc.Void}}}, Funcs: []*bc.Func{spin}}
	program, err := vm.Load([]*bc.Unit{unit}, nil)
	if err != nil {
		t.Fatal(err)
	}
	task := program.NewTask(vm.Options{})
	if status := task.Run(100_000); status != vm.Paused || task.Steps() != 100_000 || task.NativeSteps() != 0 || vm.HasNative() {
		t.Errorf("status %v after %d steps, %d of them native", status, task.Steps(), task.NativeSteps())
	}
}
