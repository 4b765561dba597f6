package files

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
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
			if real, err := g.resolve(name); err == nil {
				served = append(served, real)
			}
		}
		return served
	})
	return g
}

// resolve follows links as the system would, also on the way to a file that is not there yet.
func (g *Gate) resolve(name string) (string, error) {
	if !filepath.IsAbs(name) {
		start, err := filepath.Abs(g.start)
		if err != nil {
			return "", err
		}
		if runtime.GOOS == "windows" && (filepath.VolumeName(name) != "" || !filepath.IsLocal(filepath.Base(name)) && filepath.Base(name) != "..") {
			return "", errNotServed // Relative to a drive, or a device.
		}
		name = PathFrom(start, name)
	}
	if runtime.GOOS == "windows" {
		name = filepath.Clean(name)
	}
	volume := filepath.VolumeName(name)
	real, absent := volume+string(filepath.Separator), false
	for part := range strings.SplitSeq(filepath.ToSlash(name[len(volume):]), "/") {
		if absent && part == ".." {
			return "", errNowhere
		}
		real = filepath.Join(real, part)
		info, err := os.Lstat(real)
		if absent = err != nil; !absent && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
			if real, err = filepath.EvalSymlinks(real); err != nil {
				return "", errNowhere
			}
		}
	}
	return real, nil
}

func (g *Gate) same(a, b string) bool {
	if a == b {
		return true
	}
	realA, errA := g.resolve(a)
	realB, errB := g.resolve(b)
	return errA == nil && errB == nil && realA == realB
}

// check is for using what a path leads to. An open file need not be in a served folder.
func (g *Gate) check(name string, open bool) error {
	real, err := g.resolve(name)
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
	if info, err := os.Lstat(PathFrom(g.start, name)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		folder, _ := filepath.Split(name)
		if err := g.check(folder+".", false); err != nil {
			return err
		}
	}
	real, _ := g.resolve(name) // check has just done so.
	if secret, err := NewGate("", nil, "").resolve(g.secret); g.secret != "" && (err != nil || below(secret, real)) {
		return errSecret
	}
	return nil
}

func within(real, folder string) bool {
	rest, err := filepath.Rel(folder, real)
	return err == nil && filepath.IsLocal(rest)
}

// below is like within, but compares the folders themselves, since a disk may
// ignore case or be mounted twice.
func below(real, folder string) bool {
	target, err := os.Stat(folder)
	if err != nil {
		return false
	}
	for {
		if info, err := os.Stat(real); err == nil && os.SameFile(info, target) {
			return true
		}
		if filepath.Dir(real) == real {
			return false
		}
		real = filepath.Dir(real)
	}
}
