package cluster_test

import (
	"errors"
	"io"
	"path/filepath"
	"testing"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/cluster"
)

func TestAJobThatIsClosedOrPausedByAClusterIsRefused(t *testing.T) {
	program, err := host.Compile("spin.gw", func(string) ([]byte, error) { return []byte("while true {}"), nil })
	if err != nil {
		t.Fatal(err)
	}
	job, err := program.Start(host.Options{})
	if err != nil {
		t.Fatal(err)
	}
	c := cluster.Open(t.TempDir())
	options := cluster.RunOptions{
		Stdout: io.Discard, Stderr: io.Discard, Checkpoint: filepath.Join(t.TempDir(), "spin.gws"), PauseAfter: new(uint64(100)),
	}
	if _, err := c.Run(t.Context(), job, options); !errors.Is(err, cluster.ErrPaused) {
		t.Fatal(err)
	}
	if job.Run(t.Context()) == nil {
		t.Error("a job that the cluster has paused ran on")
	}
	job.Close()
	if _, err := c.Run(t.Context(), job, options); !errors.Is(err, host.ErrClosed) {
		t.Errorf("a closed job gave %v", err)
	}
}
