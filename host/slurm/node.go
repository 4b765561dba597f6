package slurm

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
)

const (
	// drainLead is how long before its time limit a host starts to hand its tasks over.
	drainLead = 90 * time.Second
	// askAgain bounds how late a host sees that its limit was changed.
	askAgain = 10 * time.Minute
)

// Label is carried by every host that Slurm runs.
const Label = "slurm"

// Fit names a host after the Slurm job that this process is in, and unless its
// offer says otherwise, gives it that job's cores and memory.
func Fit(options *cluster.HostOptions) error {
	id := os.Getenv("SLURM_JOB_ID")
	if !isJobID(id) {
		return hint.Errorf("this is not a Slurm job").Suggest("`godwit slurm up --nodes 1` starts one")
	}
	number := func(name string) uint64 {
		n, _ := strconv.ParseUint(os.Getenv(name), 10, 31) // Zero stands for all there is.
		return n
	}
	cores, offer := number("SLURM_CPUS_ON_NODE"), &options.Offer
	offer.Cores = cmp.Or(offer.Cores, int(cores))
	offer.Memory = cmp.Or(offer.Memory, number("SLURM_MEM_PER_NODE")<<20, number("SLURM_MEM_PER_CPU")*cores<<20)
	options.Name, offer.Labels = hostName(id), append(offer.Labels, Label)
	return nil
}

// Serve runs a host that has been through [Fit], until ctx is cancelled, it has
// been idle, or its job's time limit is near.
func Serve(ctx context.Context, c *cluster.Cluster, options cluster.HostOptions) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		if left, near := awaitLimit(ctx, os.Getenv("SLURM_JOB_ID")); near {
			if options.Notice != nil {
				options.Notice(fmt.Sprintf("leaving: the time limit is %s away", left.Round(time.Second)))
			}
			stop()
		}
	}()
	if err := c.Serve(ctx, options); err != nil {
		return err
	}
	_, err := c.Forget(options.Name)
	return err
}

// awaitLimit asks Slurm rather than use sbatch's --signal, which may come a minute
// early and so would leave a short job no time at all.
func awaitLimit(ctx context.Context, id string) (left time.Duration, near bool) {
	var end time.Time
	if seconds, err := strconv.ParseInt(os.Getenv("SLURM_JOB_END_TIME"), 10, 64); err == nil {
		end = time.Unix(seconds, 0)
	}
	// The job is on this node's cluster, whichever ones it was offered to.
	here := slices.Concat(withheld, []string{"SLURM_CLUSTERS="})
	for began := time.Now(); ; {
		asking, cancel := context.WithTimeout(ctx, drainLead/6)
		// If Slurm does not answer, what it said last holds.
		if text, err := callWithout(asking, here, "squeue", "--local", "--noheader", "--jobs="+id, "--format=%L"); err == nil {
			end = time.Time{}
			if left, limited := parseTime(text); limited {
				end = time.Now().Add(left)
			}
		}
		cancel()
		pause := askAgain
		if !end.IsZero() {
			pause = min(pause, time.Until(end)-leadFor(end.Sub(began)))
		}
		if pause < time.Second {
			return time.Until(end), true
		}
		if !waiting.Pause(ctx, pause) {
			return 0, false
		}
	}
}

// leadFor leaves a short job most of its time.
func leadFor(life time.Duration) time.Duration { return min(drainLead, life/4) }
