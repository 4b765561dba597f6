// Package slurm starts hosts as Slurm jobs, one job for each host, and ends them.
//
// The nodes must see the cluster's folder and the godwit command at the same
// paths as this machine. The hosts then join through that folder, so no key is
// passed to Slurm.
//
// It is exported for Godwit's other folders, and none of its names is a promise.
package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
)

// A Pool is the hosts that one cluster folder has asked Slurm for.
type Pool struct {
	cluster *cluster.Cluster
	home    string // The cluster's folder, as any working folder would name it.
}

// Open returns a cluster's pool. It runs nothing.
func Open(c *cluster.Cluster) (*Pool, error) {
	if c.Folder() == "" {
		return nil, hint.Errorf("this user has no configuration folder").Suggest("set GODWIT_HOME to a folder that the nodes share")
	}
	if err := membership.CheckHomeFormat(c.Folder()); err != nil {
		return nil, err
	}
	home, err := filepath.Abs(c.Folder())
	return &Pool{c, home}, err
}

// hostName returns the name of the host that a Slurm job runs.
func hostName(id string) string { return "slurm-" + id }

func (p *Pool) folder() string { return filepath.Join(p.home, "slurm") }

func (p *Pool) log(id string) string { return filepath.Join(p.folder(), id+".log") }

// script returns the batch script's path. Its name marks the pool's jobs in the
// queue, which leaves their names and comments to the user.
func (p *Pool) script() string {
	home := p.home
	if real, err := filepath.EvalSymlinks(home); err == nil {
		home = real
	}
	return filepath.Join(p.folder(), "host-"+disk.Digest(home)+".sh")
}

// withheld begins the names of the variables that no command gets. A user's defaults would
// hide jobs, or ask questions. The rest describe a job that this process is in: Slurm sets them
// only for a job that they apply to, so a host would take those that it inherits for its own.
var withheld = []string{"SQUEUE_", "SCANCEL_", "SINFO_", "SLURM_MEM_PER_", "SLURM_CPUS_PER_TASK=", "SLURM_JOB_END_TIME="}

// call runs one of Slurm's commands, and returns its output.
func call(ctx context.Context, name string, args ...string) (string, error) {
	return callWithout(ctx, withheld, name, args...)
}

func callWithout(ctx context.Context, variables []string, name string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, name, args...)
	command.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return slices.ContainsFunc(variables, func(start string) bool { return strings.HasPrefix(setting, start) })
	})
	var complaint bytes.Buffer
	command.Stderr = &complaint
	output, err := command.Output()
	switch text := strings.TrimSpace(complaint.String()); {
	case err == nil:
		return string(output), nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return "", hint.Errorf("Slurm's %s is not on the path", name).Suggest("run this on a login node, or start hosts with `godwit host`") //nolint:staticcheck // It is a name.
	case text != "":
		err = errors.New(text)
	}
	advice := "`sinfo` shows whether Slurm can be reached"
	if name == "sbatch" {
		advice = "check the flags for sbatch; `sinfo` shows the partitions and their limits"
	}
	return "", &cluster.HostError{Reason: fmt.Sprintf("%s failed: %v", name, err), Hint: advice}
}

func isJobID(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
