package machine

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

const expectVariable = "GODWIT_TEST_MEMORY"

// The test runs itself again, with a folder that it has filled mounted over /proc.
func TestMemorySeesTheLimitsOfCgroups(t *testing.T) {
	if want := os.Getenv(expectVariable); want != "" {
		if got := strconv.Itoa(Memory()); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		return
	}
	private := []string{"--user", "--map-root-user", "--mount", "sh", "-c", `mount --bind "$0" /proc && exec "$@"`}
	if exec.Command("unshare", append(private, t.TempDir(), "true")...).Run() != nil {
		t.Skip("this needs unshare, and user namespaces")
	}
	const limit = "268435456"
	for name, files := range map[string]map[string]string{
		"cgroup": {
			"self/cgroup":                            "4:memory:/slurm/job\n",
			"groups/slurm/job/memory.limit_in_bytes": "9223372036854771712\n",
			"groups/slurm/job/memory.stat":           "hierarchical_memory_limit " + limit + "\n",
		},
		"cgroup2": {
			"self/cgroup":                "0::/job/task\n",
			"groups/job/memory.max":      limit + "\n",
			"groups/job/task/memory.max": "max\n",
		},
	} {
		folder := t.TempDir()
		files["self/mountinfo"] = fmt.Sprintf("30 20 0:26 / %s/groups rw - %s %s rw,memory\n", folder, name, name)
		for file, text := range files {
			path := filepath.Join(folder, file)
			if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
				t.Fatal("cannot write", path)
			}
		}
		again := exec.Command("unshare", append(private, folder, os.Args[0], "-test.run="+t.Name())...)
		again.Env = append(os.Environ(), expectVariable+"="+limit)
		if output, err := again.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", name, err, output)
		}
	}
}
