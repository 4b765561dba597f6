package files

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/godwit-vm/godwit/stdlib"
)

var (
	errNotServed = fmt.Errorf("%w: a task that is away gets only its start folder, files that were open, and paths given as params; add --expose DIR to the run", stdlib.ErrDenied)
	errSecret    = fmt.Errorf("%w: GODWIT_HOME is never served", stdlib.ErrDenied)
	errNowhere   = fmt.Errorf("%w: the path leads through a link or a folder that is not there", stdlib.ErrDenied)
)

// A Gate says which of this machine's files are served. It goes by where a path
// really leads, so neither ".." nor a link gets past it.
type Gate struct {
	start, secret string
	served        func() []string
}

// NewGate serves the start folder and what lies at or below the other paths,
// but nothing in the secret folder. It touches nothing until it is asked.
func NewGate(start string, others []string, secret string) *Gate {
	g := &Gate{start: start, secret: secret}
	g.served = sync.OnceValue(func() (served []string) {
		for _, name := range append([]string{"."}, others...) {
			if real, err := resolve(g.start, name); err == nil {
				served = append(served, real)
			}
		}
		return served
	})
	return g
}

func (g *Gate) same(a, b string) bool {
	if a == b {
		return true
	}
	realA, errA := resolve(g.start, a)
	realB, errB := resolve(g.start, b)
	return errA == nil && errB == nil && realA == realB
}

// check is for using what a path leads to. An open file need not be in a served folder.
func (g *Gate) check(name string, open bool) error {
	real, err := resolve(g.start, name)
	switch {
	case err != nil:
		return err
	case g.secret != "" && below(real, g.secret):
		return errSecret
	case !open && !slices.ContainsFunc(g.served(), func(folder string) bool { return within(real, folder) }):
		return errNotServed
	}
	return nil
}

// checkName is for removing or renaming, which work on the name itself. Renaming a
// folder above the secret one would carry that out from under its guard.
func (g *Gate) checkName(name string) error {
	if err := g.check(name, false); err != nil {
		return err
	}
	if info, err := os.Lstat(pathFrom(g.start, name)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		folder, _ := filepath.Split(name)
		if err := g.check(folder+".", false); err != nil {
			return err
		}
	}
	real, _ := resolve(g.start, name) // check has just done so.
	if mayHold(real, g.secret) {
		return errSecret
	}
	return nil
}
