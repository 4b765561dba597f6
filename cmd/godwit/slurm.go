package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/host/slurm"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/machine"
)

func slurmCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "slurm up|status|down",
		Short: "Start hosts as Slurm jobs, list them, and end them",
		Example: `  godwit slurm up --nodes 4 -- --time=2:00:00 --cpus-per-task=16
  godwit slurm status
  godwit slurm down`,
		RunE: func(_ *cobra.Command, args []string) error {
			const advice = "use `godwit slurm up --nodes N`, `godwit slurm status` or `godwit slurm down`"
			if len(args) == 0 {
				return hint.Errorf("an argument is missing").Suggest(advice)
			}
			return hint.Errorf("unknown command %q", args[0]).Suggest(advice)
		},
	}
	cmd.AddCommand(slurmUpCommand(), slurmStatusCommand(), slurmDownCommand(), slurmHostCommand())
	return cmd
}

func slurmUpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "up --nodes N [-- SBATCH-FLAGS]",
		Short: "Ask Slurm for hosts",
		Long: "Submit a job for each host. A host joins the cluster when its job starts, hands its tasks over before\n" +
			"its time limit, and leaves when it is idle. The nodes must see this program and GODWIT_HOME.",
		Example: `  godwit slurm up --nodes 4 -- --time=2:00:00 --cpus-per-task=16 --mem=32G
  godwit slurm up --nodes 2 --allow exec --idle 1m -- --partition=short --exclusive`,
	}
	var request slurm.Request
	set := cmd.Flags()
	set.SortFlags = false
	set.IntVar(&request.Nodes, "nodes", 0, "start `N` more hosts")
	set.DurationVar(&request.Idle, "idle", slurm.DefaultIdle, "leave after this `DURATION` with no work; 0 stays until the time limit")
	set.StringVar(&request.Listen, "listen", "", "each host's UDP `ADDRESS` (default a free port)")
	offer := addOfferFlags(set)
	set.Lookup("cores").Usage = "use `N` cores (default those that Slurm gives)"
	set.Lookup("memory").Usage = "offer `SIZE` of memory (default what Slurm gives)"
	asJSON := jsonFlag(cmd)
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return hint.Errorf("%w", err).Suggest("flags for sbatch go after --, and `godwit slurm up --help` lists the others")
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		switch {
		case len(args) > 0 && cmd.ArgsLenAtDash() != 0:
			return hint.Errorf("unexpected argument %q", args[0]).Suggest("the form is `godwit slurm %s`", cmd.Use)
		case !set.Changed("nodes"):
			return hint.Errorf("how many hosts?").Suggest("for example, `godwit slurm up --nodes 4`")
		case request.Idle < 0:
			return hint.Errorf("invalid value %q for --idle", request.Idle).Suggest("write a duration such as 90s, or 0")
		case request.Idle == 0:
			request.Idle = -1
		}
		request.Flags = args
		request.Offer, err = offer.parse()
		if err != nil {
			return err
		}
		pool, err := slurm.Open(cluster.Default())
		if err != nil {
			return err
		}
		jobs, err := pool.Up(untilSignal(), request)
		switch {
		case err != nil && len(jobs) > 0:
			notice(fmt.Sprintf("only %d of %d jobs were submitted; `godwit slurm down` ends them", len(jobs), request.Nodes))
			return err
		case err != nil:
			return err
		case *asJSON:
			return writeJSON(os.Stdout, jobs)
		}
		text := ""
		for _, job := range jobs {
			text += fmt.Sprintf("submitted job %s, which will be the host %s\n", job.ID, job.Host)
		}
		return show(text)
	}
	return cmd
}

func slurmStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "List this cluster's Slurm jobs",
		Example: "  godwit slurm status --json",
		Args:    arguments(0, 0),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		pool, err := slurm.Open(cluster.Default())
		if err != nil {
			return err
		}
		jobs, err := pool.Status(cmd.Context())
		switch {
		case err != nil:
			return err
		case *asJSON:
			return writeJSON(os.Stdout, jobs)
		case len(jobs) == 0:
			notice("Slurm has no job of this cluster; ask for hosts with `godwit slurm up --nodes N`")
			return nil
		}
		var t table
		t.row("JOB", "HOST", "STATE", "NODE", "CORES", "TIME LEFT", "REASON")
		for _, job := range jobs {
			var cores, left string
			if job.Cores > 0 {
				cores = fmt.Sprint(job.Cores)
			}
			if job.SecondsLeft > 0 {
				left = (time.Duration(job.SecondsLeft) * time.Second).String()
			}
			t.row(job.ID, job.Host, job.State, job.Node, cores, left, job.Reason)
		}
		return show(t.String())
	}
	return cmd
}

func slurmDownCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "down",
		Short:   "End this cluster's Slurm jobs",
		Long:    "Cancel the jobs that were submitted with this GODWIT_HOME, and wait until they have gone. Their hosts hand their tasks over first.",
		Example: "  godwit slurm down",
		Args:    arguments(0, 0),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		pool, err := slurm.Open(cluster.Default())
		if err != nil {
			return err
		}
		ended, err := pool.Down(cmd.Context(), func(left int) {
			if !*asJSON {
				notice(fmt.Sprintf("waiting for %d job(s) to hand over and leave the queue", left))
			}
		})
		if err != nil {
			return err
		}
		ids := []string{}
		for _, job := range ended {
			ids = append(ids, job.ID)
		}
		left, _ := pool.Status(cmd.Context()) // It only adds notices.
		for _, job := range left {
			if job.State == slurm.Kept {
				notice(job.Host + " has gone, but " + job.Reason)
			}
		}
		if *asJSON {
			return writeJSON(os.Stdout, map[string][]string{"ended": ids})
		}
		return show(fmt.Sprintf("ended %d job(s)\n", len(ids)))
	}
	return cmd
}

// slurmHostCommand is what each job runs.
func slurmHostCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "host", Hidden: true, Args: arguments(0, 0), Example: "  godwit slurm host --idle 5m"}
	options := cluster.HostOptions{Notice: func(text string) { fmt.Fprintln(os.Stderr, time.Now().Format(time.DateTime), printable(text)) }}
	cmd.Flags().DurationVar(&options.LeaveAfter, "idle", slurm.DefaultIdle, "leave after this `DURATION` with no work")
	cmd.Flags().StringVar(&options.Listen, "listen", "", "the UDP `ADDRESS`")
	offer := addOfferFlags(cmd.Flags())
	cmd.RunE = func(*cobra.Command, []string) (err error) {
		ctx := untilSignal()
		options.Offer, err = offer.parse()
		if err != nil {
			return err
		}
		if err := slurm.Fit(&options); err != nil {
			return err
		}
		machine.Dedicated.Store(true)
		return slurm.Serve(ctx, cluster.Default(), options)
	}
	return cmd
}
