package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
)

// DefaultIdle is how long a host stays with no work, unless it is told otherwise.
const DefaultIdle = 5 * time.Minute

// mostNodes keeps a slip of the finger from flooding the queue.
const mostNodes = 1000

// batchScript never changes: all that varies reaches it as arguments, and so
// stays text. With exec, Slurm's signals go straight to the host.
const batchScript = `#!/bin/sh
# Runs a Godwit host as a Slurm job. The arguments are GODWIT_HOME and the command.
GODWIT_HOME=$1
export GODWIT_HOME
shift
exec "$@" >>"$GODWIT_HOME/slurm/$SLURM_JOB_ID.log" 2>&1
`

// A Request asks for hosts.
type Request struct {
	Nodes int
	// Flags are for sbatch, one word each, and hold for each host.
	Flags []string
	// Offer is what each host offers. Its cores and memory are by default those that Slurm gives.
	Offer cluster.Offer
	// Idle is how long a host stays with no work. Zero is DefaultIdle, and less is for ever.
	Idle time.Duration
	// Listen is each host's UDP address. By default it is a free port on every
	// interface, or as for any host if all of Slurm's nodes are this machine.
	Listen string
	// Command is the path of godwit. By default it is this program's.
	Command string
}

// Check says what is wrong with a request, without asking Slurm.
func (r Request) Check() error {
	if r.Nodes < 1 || r.Nodes > mostNodes {
		return hint.Errorf("cannot ask for %d nodes", r.Nodes).Suggest("give from 1 to %d, as in --nodes 4", mostNodes)
	}
	return cmp.Or(checkFlags(r.Flags), r.Offer.Check())
}

// Up submits a job for each host, and returns without waiting for any to start.
// After an error it returns the jobs that had been submitted.
func (p *Pool) Up(ctx context.Context, r Request) (jobs []Job, err error) {
	if err := r.Check(); err != nil {
		return nil, err
	}
	// Reading the roster makes the key, which the hosts would otherwise race to make.
	if _, err := p.cluster.Members(); err != nil {
		return nil, err
	}
	if err := disk.WritePrivate(p.script(), []byte(batchScript)); err != nil {
		return nil, hint.Errorf("cannot write the batch script: %w", err).Suggest("set GODWIT_HOME to a folder that you can write")
	}
	if r.Listen == "" && (r.namesClusters() || !onlyThisMachine(ctx)) {
		r.Listen = ":0"
	}
	host, err := r.hostCommand()
	if err != nil {
		return nil, err
	}
	args := slices.Concat([]string{"--job-name=godwit", "--output=" + os.DevNull}, r.Flags,
		[]string{"--parsable", "--nodes=1", p.script(), p.home}, host)
	for range r.Nodes {
		output, err := call(ctx, "sbatch", args...)
		if err != nil {
			return jobs, err
		}
		// Some sites print a greeting first.
		output = strings.TrimSpace(output)
		id, name, _ := strings.Cut(output[strings.LastIndexByte(output, '\n')+1:], ";")
		if !isJobID(id) || strings.ContainsAny(name, `/\`) {
			return jobs, hint.Errorf("sbatch gave no job's id, but %q", output).Suggest("check the flags for sbatch")
		}
		job := Job{ID: id, Host: hostName(id), State: Pending, Log: p.log(id), Cluster: name}
		jobs = append(jobs, job)
		if name != "" {
			if err := os.WriteFile(p.clusterMark(job), nil, 0o600); err != nil {
				return jobs, hint.Errorf("cannot note that job %s is on %s: %w", id, name, err).Suggest("end it with `scancel --clusters=%s %s`", name, id)
			}
		}
		// An empty log is how Status later knows of a job that never got to write one.
		if log, err := os.OpenFile(p.log(id), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600); err == nil {
			_ = log.Close()
		}
	}
	return jobs, nil
}

// namesClusters reports whether sbatch may send the jobs to a cluster that sinfo does not show.
func (r Request) namesClusters() bool {
	return os.Getenv("SBATCH_CLUSTERS") != "" || slices.ContainsFunc(r.Flags, func(word string) bool {
		name, _, _ := strings.Cut(word, "=")
		return name == "--clusters" || name == "--cluster" || strings.HasPrefix(word, "-M")
	})
}

// onlyThisMachine reports whether the hosts can do without a port on the network.
func onlyThisMachine(ctx context.Context) bool {
	here, _ := os.Hostname()
	short, _, _ := strings.Cut(here, ".")
	machines, err := call(ctx, "sinfo", "--federation", "--all", "--noheader", "--format=%n")
	return err == nil && !slices.ContainsFunc(strings.Fields(machines), func(m string) bool { return m != here && m != short })
}

// hostCommand returns the words that a node runs.
func (r Request) hostCommand() ([]string, error) {
	program, err := r.Command, error(nil)
	if program == "" {
		program, err = os.Executable()
	}
	words := []string{program, "slurm", "host", "--idle=" + max(cmp.Or(r.Idle, DefaultIdle), 0).String()}
	add := func(given bool, format string, args ...any) {
		if given {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	o := r.Offer
	add(r.Listen != "", "--listen=%s", r.Listen)
	add(o.Cores > 0, "--cores=%d", o.Cores)
	add(o.Memory > 0, "--memory=%d", o.Memory)
	add(o.Price > 0, "--price=%v", o.Price)
	add(o.BusyPrice > 0, "--price-busy=%v", o.BusyPrice)
	for _, period := range o.PricePeriods {
		add(true, "--price-at=%v", period)
	}
	add(len(o.Allow) > 0, "--allow=%s", strings.Join(o.Allow, ","))
	add(len(o.Labels) > 0, "--label=%s", strings.Join(o.Labels, ","))
	for _, name := range slices.Sorted(maps.Keys(o.Resources)) {
		add(true, "--resource=%s=%d", name, o.Resources[name])
	}
	for _, name := range slices.Sorted(maps.Keys(o.Shares)) {
		folder, failure := filepath.Abs(o.Shares[name].Folder)
		err = errors.Join(err, failure)
		add(o.Shares[name].Writable, "--share=%s=%s:rw", name, folder)
		add(!o.Shares[name].Writable, "--share=%s=%s:ro", name, folder)
	}
	return words, err
}
