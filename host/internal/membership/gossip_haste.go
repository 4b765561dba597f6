package membership

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hashicorp/memberlist"
)

// memberlist wakes at a fixed rate to pass news on, whether there is any or not, and waking is most of what
// an idle host does. So that rate is low, and this file makes up for it when a host has come or gone.

const (
	gossipEvery = 500 * time.Millisecond
	hasteEvery  = 100 * time.Millisecond
	// Together these are about how often memberlist sends one piece of news.
	hasteRounds, hasteHosts = 3, 3
)

// hasten does not wait.
func (g *Gossip) hasten() {
	select {
	case g.news <- struct{}{}:
	default: // Some rounds are due already.
	}
}

// spreadNews runs until the group is closed.
func (g *Gossip) spreadNews() {
	for {
		select {
		case <-g.closed:
			return
		case <-g.news:
		}
		for range hasteRounds {
			g.pingSome()
			time.Sleep(hasteEvery)
		}
	}
}

// pingSome is for the news that rides on every ping.
func (g *Gossip) pingSome() {
	others := slices.DeleteFunc(g.list.Members(), func(n *memberlist.Node) bool { return n.Name == g.self.ID })
	for _, i := range rand.Perm(len(others))[:min(len(others), hasteHosts)] {
		go g.list.Ping(others[i].Name, nowhere) //nolint:errcheck // The probes find out who is silent.
	}
}
