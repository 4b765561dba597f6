package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/home"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file holds both ends of giving a job a new home, when its old one has gone.

// ErrNotDeserted says that no host has a job of that name whose home is away.
var ErrNotDeserted = errors.New("no host has the job without its home")

// An estate is what a host hands to a job's new home.
type estate struct {
	Terms    protocol.Terms   `json:"terms"`
	Standing traffic.Standing `json:"standing"`
	Program  []byte           `json:"program"`
}

// bequeath answers Inherit. The earlier home, if it comes back, is told that the job is no longer its own.
func (s *server) bequeath(request protocol.Message) protocol.Message {
	for _, v := range s.allVisits() {
		old := v.Terms()
		if old.Job != request.Terms.Job || !v.Away() {
			continue
		}
		if request.Undo {
			s.mu.Lock()
			s.bequeathed[old.Session] = true
			s.mu.Unlock()
			v.Close()
			return carrying(protocol.Done, estate{})
		}
		terms := old
		terms.Session = request.Terms.Session
		standing, ok := v.Rehome(terms)
		if !ok {
			return refusal(errors.New("the job has several tasks, and what passes between them is at its home, which is out of reach\n" +
				"hint: bring the home back, or run the job again from its checkpoint; with --detach a job needs no terminal"))
		}
		s.mu.Lock()
		delete(s.visits, old.Session)
		s.visits[terms.Session], s.bequeathed[old.Session] = v, true
		s.mu.Unlock()
		return carrying(protocol.Done, estate{terms, standing, v.Program().File().Bytes()})
	}
	return protocol.Message{Kind: protocol.Over}
}

// claim takes a job from the host that has it without its home, or with kill has it dropped.
func (c *Cluster) claim(ctx context.Context, job string, kill bool) (host string, claimed estate, err error) {
	d := c.newDialer()
	defer d.close()
	err = ErrNotDeserted
	request := protocol.Message{Kind: protocol.Inherit, Terms: &protocol.Terms{Job: job, Session: rand.Text()}, Undo: kill}
	for _, entry := range c.hostsFor("") {
		switch answer, refused := d.ask(ctx, entry, request, answerTime); answer.Kind {
		case protocol.Done:
			err = json.Unmarshal(answer.Body, &claimed)
			return entry.Name, claimed, err
		case protocol.Refusal:
			err = refused
		}
	}
	return "", claimed, err
}

// Inherit makes this process the home of a job of one task, which runs on a host
// while its own home is dead or out of reach. It then does as Run does. The job
// gets the files and system of means, and first prints what it had kept.
func (c *Cluster) Inherit(ctx context.Context, job string, means host.Options, options RunOptions) (host.Stats, error) {
	on, claimed, err := c.claim(ctx, job, false)
	if err != nil {
		return host.Stats{}, err
	}
	file, err := wire.DecodeProgram(claimed.Program)
	if err != nil {
		return host.Stats{}, err
	}
	program, err := engine.Load(file)
	if err != nil {
		return host.Stats{}, err
	}
	blank := home.New(program.Blank(claimed.Terms.Mode, claimed.Standing.Elapsed), engine.Surroundings{
		Means: engine.Means{Files: files.At(means.Files), System: means.System},
	})
	options.Name, options.heir = job, &home.Heir{Host: on, Terms: claimed.Terms, Standing: claimed.Standing}
	// An earlier home that only sleeps still has the name.
	if runs, _ := c.listHere(directory.Job); slices.Contains(names(runs), job) {
		options.Name = jobID(job, directory.NewID())
		if options.Notice != nil {
			options.Notice(fmt.Sprintf("the job is called %q from now on", options.Name))
		}
	}
	return c.Run(ctx, (*host.Job)(blank), options)
}
