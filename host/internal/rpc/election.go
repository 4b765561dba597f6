package rpc

import (
	"context"
	"errors"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/internal/link"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file gives the rounds of package replica a network.

// hostsPerWitness is how many of a member's hosts are asked for its vote. Any one of them will do.
const hostsPerWitness = 3

// Vote puts a request to the witness that the host's member is.
type Vote struct {
	Returns[replica.Witness]
	Request replica.Request
}

// Resign says that the host with that ID, of that member, is about to stop. It
// is answered once the jobs on the host that is asked can do without its vote.
type Resign struct {
	Returns[Done]
	Host, Member string
}

// AnswerVote serves a Vote.
func (c *Cluster) AnswerVote(_ *Call, vote Vote) (replica.Witness, error) {
	return c.Votes.Step(vote.Request)
}

// Self returns the witness that this folder is.
func (c *Cluster) Self() string {
	identity, err := c.Identity()
	if err != nil {
		return "" // Without a key it reaches no host, so it is asked nothing.
	}
	return identity.Member().String()
}

func (c *Cluster) isMember(witness string) bool {
	var member link.Member
	return member.UnmarshalText([]byte(witness)) != nil || !c.Roster.Revoked(member)
}

// Witnesses chooses those of a job whose work is on some hosts, of which the first matters most.
// It gives nil if it cannot see that one. The run is that of [Cluster.HostsFor].
func (c *Cluster) Witnesses(run string, hosts ...string) []string {
	self := c.Self()
	memberOf := map[string]string{}
	var others []string
	for _, e := range c.HostsFor(run) {
		if e.Silent {
			continue
		}
		memberOf[e.Name] = self
		if e.Foreign {
			memberOf[e.Name] = e.Member
			others = append(others, e.Member)
		}
	}
	var members []string
	for _, host := range hosts {
		if member, ok := memberOf[host]; ok {
			members = append(members, member)
		}
	}
	if len(hosts) == 0 || memberOf[hosts[0]] == "" {
		return nil
	}
	// This folder may have no host, and then nobody can ask for its vote.
	return replica.ChooseWitnesses(slices.Concat(members, others, []string{self}))
}

// canvass is a replica.Canvass.
func (d *Dialer) canvass(ctx context.Context, witnesses []string, request replica.Request) <-chan replica.Vote {
	votes, self := make(chan replica.Vote, hostsPerWitness*len(witnesses)), d.Cluster.Self()
	ask := func(witness string) {
		if witness == self {
			answer, err := d.Cluster.Votes.Step(request)
			votes <- replica.Vote{From: witness, Answer: answer, Err: AboutFolder(err)}
			return
		}
		hosts := slices.DeleteFunc(d.Cluster.HostsFor(""), func(e membership.Entry) bool { return e.Member != witness })
		waiting.Each(sample(hosts, hostsPerWitness), func(e membership.Entry) {
			ctx, cancel := context.WithTimeout(ctx, AnswerTime)
			defer cancel()
			if answer, err := Ask(ctx, d, e, Vote{Request: request}, AnswerTime); err == nil {
				votes <- replica.Vote{From: witness, Answer: answer}
			}
		})
	}
	go func() {
		defer close(votes)
		waiting.Each(witnesses, ask)
	}()
	return votes
}

// Elect is [replica.Canvass.Elect].
func (d *Dialer) Elect(ctx context.Context, view replica.View, proposal replica.Proposal) (latest replica.View, won bool, err error) {
	// Revoking the only machine that could vote is a person's word that the job is not to wait for it.
	// And no host keeps the job of a member that has itself been revoked.
	alone := slices.Equal(view.Witnesses, []string{d.Cluster.Self()})
	if !alone && (!slices.ContainsFunc(view.Witnesses, d.Cluster.isMember) || d.Cluster.Refusal() != nil) {
		view = view.Forced(d.Cluster.Self())
	}
	for {
		latest, won, err = replica.Canvass(d.canvass).Elect(ctx, view, proposal)
		if !errors.Is(err, replica.ErrNoMajority) {
			return latest, won, err
		}
		view = d.askBystanders(ctx, latest)
		if view.Compare(latest) <= 0 {
			return latest, won, err
		}
	}
}

// askBystanders looks for a later view among the members that are not witnesses
// of this one. Those that are may all have been replaced, and have left since.
func (d *Dialer) askBystanders(ctx context.Context, view replica.View) replica.View {
	members := []string{d.Cluster.Self()}
	for _, e := range d.Cluster.HostsFor("") {
		if e.Foreign && !e.Silent && !slices.Contains(members, e.Member) {
			members = append(members, e.Member)
		}
	}
	members = slices.DeleteFunc(members, func(member string) bool { return slices.Contains(view.Witnesses, member) })
	for vote := range d.canvass(ctx, members, replica.Request{View: view}) {
		if vote.Err == nil && vote.Answer.View.Compare(view) > 0 {
			return vote.Answer.View
		}
	}
	return view
}

// Force returns a view that makes this folder the only witness. It tells the
// old ones of that as soon as it can, and through them any rival.
func (d *Dialer) Force(ctx context.Context, view replica.View) replica.View {
	forced := view.Forced(d.Cluster.Self())
	go func() {
		for untold := slices.Clone(view.Witnesses); len(untold) > 0 && waiting.Pause(ctx, NewsEvery); {
			for v := range d.canvass(ctx, slices.Clone(untold), replica.Request{View: forced}) {
				untold = slices.DeleteFunc(untold, func(witness string) bool { return v.Err == nil && witness == v.From })
			}
		}
	}()
	return forced
}
