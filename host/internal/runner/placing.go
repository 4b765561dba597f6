package runner

import (
	"math/rand/v2"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/internal/machine"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// NewAgent returns the agent of a place that is no host, where tasks may do all that their user can.
func NewAgent(name string, pool sched.Cores) *sched.Agent {
	return sched.NewAgent(sched.AgentConfig{
		Offer: sched.Record{Key: sched.Key{Host: name}, Allows: sched.Permits, Memory: uint64(machine.Memory())},
		Cores: pool, Machine: machine.Available, Now: machine.Uptime, Seed: rand.Uint64(),
	})
}

// moveIn makes the job a client of the host that it is kept on, or else of a place of its own.
func (j *Job) moveIn() {
	if network := j.network(); network != nil {
		j.agent = network.Host()
	}
	if j.agent == nil {
		j.agent = NewAgent(j.surroundings.HostName, j.pool)
	}
	j.client = j.agent.Join("")
}

// enlist joins the job's agent to the network, if there is one yet.
func (j *Job) enlist() (company, spread bool) {
	network := j.network()
	j.enlisted = j.run != nil
	if network == nil {
		return false, true
	}
	program := j.source.Program()
	j.client.BelongTo(network.Enlist(j.agent))
	spawns := program.IsSession() || slices.ContainsFunc(program.Code().Imports, func(i bytecode.Import) bool { return i.Name == "task.spawn" })
	return spawns && network.Company(), network.Spreads()
}

func (o outside) AskLoads(query keeper.LoadQuery, then func([]sched.Record, bool)) {
	network := o.network()
	o.later(func() func() {
		var answers []sched.Record
		var company bool
		if network != nil {
			answers, company = network.AskLoads(o.run.ctx, query)
		}
		return func() { then(answers, company) }
	})
}
