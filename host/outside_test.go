//go:build !race

package host_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The module's two runs are two processes.
func TestAModuleOutsideTheCheckout(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("the go command is not on the path")
	}
	t.Parallel()
	dir, checkout := t.TempDir(), must(filepath.Abs(".."))
	// With the checkout's own versions, the build needs no network.
	_, requirements, _ := strings.Cut(string(must(os.ReadFile("../go.mod"))), "\n")
	for name, text := range map[string][]byte{
		"main.go": must(os.ReadFile("testdata/outside/main.go")),
		"go.sum":  must(os.ReadFile("../go.sum")),
		"go.mod": fmt.Appendf(nil, "module example.com/outside\n%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n",
			requirements, "github.com/godwit-vm/godwit", checkout),
	} {
		must(0, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	run := func(argv ...string) string {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOPROXY=off")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, out)
		}
		return string(out)
	}
	binary := filepath.Join(dir, "outside.exe")
	run("go", "build", "-o", binary, ".")
	expect(run(binary)+run(binary), nil)(t, "waits in ask[TEA?]\nanswered: 2 cups\n")
	if modules := run("go", "version", "-m", binary); !strings.Contains(modules, "godwit-vm") || strings.Contains(modules, "quic") {
		t.Errorf("the binary holds:\n%s", modules)
	}
}
