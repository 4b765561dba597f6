package cluster

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/store"
	"github.com/godwit-vm/godwit/internal/copier"
	"github.com/godwit-vm/godwit/internal/hint"
)

// DetachOptions say how to leave a job with a host.
type DetachOptions struct {
	// Name is the job's id. Without one, the id is Stem with a short suffix.
	Name, Stem string
	// On is the host. By default it is the one with most room.
	On string
	// Every is how often the job is saved. By default that follows what a save costs.
	Every time.Duration
	// Send names files and folders to copy into the job's work folder. One within
	// the working folder keeps its path, and any other its last name.
	Send []string
	// ResumedFrom is as in [RunOptions].
	ResumedFrom string
	// Notice, if not nil, is told why the job has no second copy, if a host failed to take one.
	Notice func(string)
}

// Detach gives a job to a host, whose store becomes its home, and returns its id
// once that host and, if there is one, its follower have it on disk.
func (c *Cluster) Detach(ctx context.Context, job *host.Job, options DetachOptions) (id string, err error) {
	record := store.Record{
		Name: cmp.Or(options.Name, rpc.JobID(options.Stem, membership.NewID())), Started: time.Now(),
		Every: options.Every, Engine: (*runner.Job)(job).Source().Mode().Engine,
	}
	if err := rpc.CheckName(membership.Job, record.Name); err != nil {
		return "", err
	}
	for _, file := range options.Send {
		if _, err := os.Stat(file); err != nil {
			return "", hint.Errorf("cannot send %q: there is no such file or folder", file).Suggest("check the path")
		}
	}
	if err := checkResumed(ctx, (*runner.Job)(job), options.ResumedFrom); err != nil {
		return "", err
	}
	snapshot, err := job.Save()
	if err != nil {
		return "", err
	}
	d := c.newCaller()
	defer d.Close()
	for _, other := range d.Jobs(ctx, true) {
		if other.Name == record.Name && !other.Ended {
			return "", hint.Errorf("cannot start a job named %q: %w", record.Name, membership.ErrNameTaken).Suggest("choose another name, or stop the one that has it")
		} else if other.Name == record.Name && c.hasUnfetchedFiles(ctx, record.Name) {
			return "", hint.Errorf("the last job named %q has left files, which a new one would replace", record.Name).
				Suggest("`godwit fetch %s DIR` brings them here; or choose another name", record.Name)
		} else if other.Name == record.Name && !record.Started.After(other.Started) {
			record.Started = other.Started.Add(time.Millisecond) // That one was started by a clock that is ahead.
		}
	}
	on := options.On
	if on == "" || on == rpc.AnyHost {
		hosts := d.Describe(ctx, c.network.HostsFor(""))
		on = sched.Roomiest(hosts, sched.Filter{})
		if on == "" && len(hosts) > 0 {
			return "", &HostError{
				Reason: fmt.Sprintf("no host takes work now; %q is %s", hosts[0].Name, hosts[0].State),
				Hint:   "`godwit hosts` lists them, and `godwit drain HOST --undo` opens one that is draining",
			}
		} else if on == "" {
			return "", &HostError{Reason: "there is no host to leave the job with", Hint: "start one with `godwit host --name NAME`"}
		}
	}
	warning, err := d.detach(ctx, on, record, func(out *copier.Sender) error {
		for _, file := range options.Send {
			if err := out.Add(file, path.Join(store.Work, copier.NameOf(file)), c.network.Folder); err != nil {
				return err
			}
		}
		return out.AddBytes(snapshot, store.FirstState)
	})
	if err != nil {
		return "", keeper.HostErrorf("cannot leave the job with %q: %v", on, err)
	}
	if warning != "" {
		notify(options.Notice, "%q runs on %q with no second copy, since it %s", record.Name, on, warning)
	}
	return record.Name, nil
}

// detach sends a host a new job, which it runs only if all of it arrives.
func (d caller) detach(ctx context.Context, host string, record store.Record, fill func(*copier.Sender) error) (warning string, err error) {
	entry, err := d.Cluster.FindHost("", host)
	if err != nil {
		return "", err
	}
	c, _, err := rpc.AskStream(ctx, d.Dialer, entry, rpc.Detach{Record: record}, rpc.AnswerTime)
	if err != nil {
		return "", err
	}
	defer c.Close()
	defer context.AfterFunc(ctx, c.Close)()
	if err := copier.Send(c, fill); err != nil {
		return "", err
	}
	answer, err := rpc.Await[rpc.Detached](c)
	if err != nil && !rpc.IsRefusal(err) {
		err = hint.Errorf("%w", err).Suggest("it may have taken the job first; `godwit ps %s` will show", record.Name)
	}
	return answer.NoCopy, err
}
