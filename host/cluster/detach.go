package cluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/home"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/store"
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
}

// Detach gives a job to a host, whose store becomes its home, and returns its id.
func (c *Cluster) Detach(ctx context.Context, job *host.Job, options DetachOptions) (id string, err error) {
	record := store.Record{
		Name: cmp.Or(options.Name, jobID(options.Stem, directory.NewID())), Started: time.Now(), Token: rand.Text(),
		Every: options.Every, Engine: (*home.Job)(job).Source().Mode().Engine,
	}
	if err := checkName(directory.Job, record.Name); err != nil {
		return "", err
	}
	for _, file := range options.Send {
		if _, err := os.Stat(file); err != nil {
			return "", fmt.Errorf("cannot send %q: there is no such file or folder\nhint: check the path", file)
		}
	}
	snapshot, err := job.Save()
	if err != nil {
		return "", err
	}
	d := c.newDialer()
	defer d.close()
	for _, other := range d.jobs(ctx, true) {
		if other.Name == record.Name && !other.ended {
			return "", fmt.Errorf("cannot start a job named %q: %w\nhint: choose another name, or stop the one that has it", record.Name, directory.ErrNameTaken)
		}
	}
	on := options.On
	if on == "" || on == protocol.AnyHost {
		if on = roomiest(d.describe(ctx, c.hostsFor("")), "", false); on == "" {
			return "", &HostError{Reason: "there is no host to leave the job with\nhint: start one with `godwit host --name NAME`"}
		}
	}
	err = d.lodge(ctx, on, record, func(out *pacer) error {
		for _, file := range options.Send {
			as := filepath.Clean(file)
			if !filepath.IsLocal(as) {
				whole, _ := filepath.Abs(as) // Then it has no last name, and its contents are sent.
				as = filepath.Base(whole)
			}
			if err := out.sendTree(file, path.Join(store.Work, filepath.ToSlash(as)), c.folder); err != nil {
				return err
			}
		}
		return out.sendFile(bytes.NewReader(snapshot), store.FirstState, int64(len(snapshot)), false)
	})
	if err == nil {
		err = d.commit(ctx, on, record)
	}
	if err != nil {
		return "", &HostError{Reason: fmt.Sprintf("cannot leave the job with %q: %v", on, err)}
	}
	return record.Name, nil
}

// lodge returns once a host holds a job on disk. It does not run it before commit.
func (d *dialer) lodge(ctx context.Context, host string, record store.Record, send func(*pacer) error) error {
	entry, err := d.cluster.findHost("", host)
	if err != nil {
		return err
	}
	c, _, err := d.open(ctx, entry, carrying(protocol.Lodge, record), answerTime)
	if err != nil {
		return err
	}
	defer c.Close()
	defer context.AfterFunc(ctx, c.Close)()
	if err := send(&pacer{channel: c}); err != nil {
		return err
	}
	_, err = c.ask(protocol.Message{Kind: protocol.Done}, 0)
	return err
}

func (d *dialer) commit(ctx context.Context, host string, record store.Record) error {
	entry, err := d.cluster.findHost("", host)
	if err == nil {
		_, err = d.ask(ctx, entry, carrying(protocol.Commit, record), time.Minute)
	}
	return err
}

// Fetch copies the work folder of a detached job into a folder here, and returns the files' names.
func (c *Cluster) Fetch(ctx context.Context, job, folder string) (names []string, err error) {
	err = c.tell(ctx, job, protocol.Message{Kind: protocol.Fetch}, func(t *jobTalk) error {
		names, err = t.receiveTree(folder, t.answer)
		return err
	})
	return names, err
}

var errNotDetached = errors.New("the job is not detached, so its files are where it was started")
