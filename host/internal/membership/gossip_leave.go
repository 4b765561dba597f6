package membership

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/godwit-vm/godwit/internal/waiting"
)

// A host that leaves cannot wait for its next turn to gossip. It pings some others, since news rides on every ping.
const (
	goodbyeEvery = 50 * time.Millisecond
	goodbyeHosts = 3
)

// Leave spends up to patience on saying goodbye, and stops.
func (g *Gossip) Leave(patience time.Duration) {
	if patience > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		go func() {
			for waiting.Pause(ctx, goodbyeEvery) {
				g.pingSome()
			}
		}()
		_ = g.list.Leave(patience) // Who does not hear it finds out by probing.
		// It returns when the last ping is handed over, and that has yet to get out.
		<-ctx.Done()
	}
	_ = g.list.Shutdown() // The transport's Shutdown never fails.
}

func (g *Gossip) pingSome() {
	others := slices.DeleteFunc(g.list.Members(), func(n *memberlist.Node) bool { return n.Name == g.self.ID })
	for _, i := range rand.Perm(len(others))[:min(len(others), goodbyeHosts)] {
		go g.list.Ping(others[i].Name, nowhere) //nolint:errcheck // The answer does not matter.
	}
}
