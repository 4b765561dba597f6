package cluster

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
	"github.com/godwit-vm/godwit/wire"
)

// This file keeps a run from acting beside what an earlier run of its checkpoint has left on
// hosts. Those on other machines cannot tell a home that was killed from one that sleeps.

// leftoverSuffix names the file, beside a checkpoint, that holds a leftover.
const leftoverSuffix = ".hosts"

// A leftover is what the next run needs to end the part of a job that is on hosts.
type leftover struct {
	Job string `json:"job"`
	// Home is what views call the run. The view has another if the job has been attached elsewhere.
	Home string       `json:"home"`
	View replica.View `json:"view"`
	// Acts says that some host lets the job's tasks act on the world.
	Acts bool `json:"acts"`
}

// A trail is a home's links to its hosts, which keep a leftover on disk.
//
// Invariant: the file has a view of the job before any task is sent to a host under it.
type trail struct {
	*remote.Home
	path   string // Empty if the run has no checkpoint.
	notice func(string)

	mu       sync.Mutex
	kept     leftover
	outvoted bool // The last vote found no majority.
}

func newTrail(home *remote.Home, options RunOptions) *trail {
	t := &trail{Home: home, notice: options.Notice, kept: leftover{Job: home.Entry.Name}}
	if options.Checkpoint != "" {
		t.path = options.Checkpoint + leftoverSuffix
	}
	return t
}

func (t *trail) record(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	if t.path != "" {
		_ = disk.WriteRecord(t.path, noteFormat, t.kept) // The job's saves tell of a disk that fails.
	}
}

func (t *trail) elected(view replica.View) {
	t.record(func() { t.kept.View, t.kept.Home = view, cmp.Or(t.kept.Home, view.Home) })
}

// Visit implements runner.Network.
func (t *trail) Visit(ctx context.Context, host string, terms rpc.Terms, program *wire.Program) (traffic.Conn, traffic.Admission, error) {
	conn, admission, err := t.Home.Visit(ctx, host, terms, program)
	if admission.Acts {
		t.record(func() { t.kept.Acts = true })
	}
	return conn, admission, err
}

// Elect implements runner.Successors.
func (t *trail) Elect(ctx context.Context, view replica.View, proposal replica.Proposal) (replica.View, bool, error) {
	latest, won, err := t.Home.Elect(ctx, view, proposal)
	t.mu.Lock()
	defer t.mu.Unlock()
	if ctx.Err() == nil {
		t.outvoted = err != nil
	}
	return latest, won, err
}

// close removes the file, unless the run has ended without its hosts.
func (t *trail) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	view := t.kept.View
	deputized := view.Home == t.kept.Home && view.Leader != view.Home
	if t.path != "" && !t.outvoted && !deputized {
		_ = os.Remove(t.path) // Most runs use no host.
	}
	t.path = ""
}

// endLeftover returns once no earlier run of a checkpoint can act any more, or a person has removed its file.
func (c *Cluster) endLeftover(ctx context.Context, options RunOptions) error {
	path := options.Checkpoint + leftoverSuffix
	if options.Checkpoint == "" || !exists(path) {
		return nil
	}
	d := c.newCaller()
	defer d.Close()
	for told := false; ; told = true {
		earlier, _, err := disk.ReadRecord[leftover](path, noteFormat)
		if err != nil {
			return err
		} else if earlier.View.Term == 0 {
			break
		}
		err = d.end(ctx, earlier)
		if err == nil || !earlier.Acts {
			break
		}
		if !told {
			options.Notice(hint.Join(fmt.Sprintf("the job waits here, since an earlier run of it may go on at its hosts, and %v", err),
				fmt.Sprintf("it goes on when they are back; if you are sure that it runs nowhere else, remove %s", path)))
		}
		if !waiting.Pause(ctx, time.Second) {
			return ErrPaused // The checkpoint is as it was.
		}
	}
	_ = os.Remove(path) // If it stays, the next run ends the same job again.
	return nil
}

// end has the witnesses agree that a job is killed. One that was attached to another terminal is left to that.
func (d caller) end(ctx context.Context, earlier leftover) error {
	home := earlier.Home
	var dropped []string
	for {
		// A deputy asks no witness while its own mirror answers, so it must be told first.
		view, won, err := d.Elect(ctx, earlier.View, func(v replica.View) (replica.View, bool) {
			return v.Killed(), v.Leader == home || v.Home == home && slices.Contains(dropped, v.Leader)
		})
		if err != nil {
			return err
		}
		if won || view.Leader == "" || view.Home != home {
			break
		}
		host := traffic.HostOf(view.Leader)
		entry, err := d.Cluster.FindHost("", host)
		if err == nil {
			_, err = rpc.Ask(ctx, d.Dialer, entry, rpc.DropDeputy{Job: earlier.Job}, 0)
		}
		if err != nil && !rpc.IsRefusal(err) {
			return fmt.Errorf("host %q, which has it, cannot be reached", host)
		}
		dropped = append(dropped, view.Leader)
	}
	if earlier.Acts && !waiting.Pause(ctx, 2*replica.Lease) {
		return ctx.Err()
	}
	return nil
}
