package membership

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	mathrand "math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// This file lets the processes that share a folder find each other.
// Each keeps one small file there, and holds it for as long as it lives, so
// that the file of a killed process is known for what it is.

// A Kind says what a process is.
type Kind string

// The kinds of process.
const (
	Host Kind = "host"
	Job  Kind = "job"
)

// ErrNameTaken says that a live process on this machine has the name.
var ErrNameTaken = errors.New("the name is in use")

var errNoEntry = errors.New("the file holds no entry")

// An Entry describes one process.
type Entry struct {
	ID      string    `json:"id"` // Never used twice, unlike a name, a port or a pid.
	Kind    Kind      `json:"kind"`
	Name    string    `json:"name"`
	Address string    `json:"address"`
	Machine string    `json:"machine"`
	PID     int       `json:"pid"`
	Started time.Time `json:"started"`
	// OS tells Windows from Linux on one machine, as under Wine or WSL. Neither sees the other's locks.
	OS string `json:"os"`
	// Owner is the ID of the one run that a throwaway host serves.
	Owner string `json:"owner,omitempty"`
	// Fallbacks are tried if Address does not answer.
	Fallbacks []string `json:"fallbacks,omitempty"`
	// Foreign marks a host that was heard of over the network, and has no file here.
	Foreign bool `json:"foreign,omitempty"`
	// Member is the key of a foreign host's GODWIT_HOME.
	Member string `json:"-"`
	// Silent marks a foreign host that has just been tried, and did not answer.
	Silent bool `json:"-"`
	// Direct asks for a connection that goes through no third host.
	Direct bool `json:"-"`
	// Quiet asks for a connection that costs nothing while it is unused, and does not notice by itself that it is broken.
	Quiet bool `json:"-"`
}

// NewID returns a value for Entry.ID.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

// A Directory is the folder of entries, as seen from one machine.
type Directory struct {
	path, machine string
}

// OpenDirectory returns the directory in the folder at path, which need not exist.
func OpenDirectory(path string) Directory {
	machine, _ := os.Hostname() // Machines with no name count as one.
	return Directory{path, machine}
}

// Machine returns the name of this machine.
func (d Directory) Machine() string { return d.machine }

// A Listing is a process's own entry.
type Listing struct {
	path    string
	release func()
}

// Announce publishes an entry, until Withdraw or the end of the process.
func (d Directory) Announce(e Entry) (*Listing, error) {
	e.Machine, e.OS, e.PID = d.machine, runtime.GOOS, os.Getpid()
	if err := os.MkdirAll(d.path, 0o700); err != nil {
		return nil, err
	}
	// Publish first and look second: of two rivals, at least one then sees the
	// other. If both do, both step back for a random while.
	for range 4 {
		release, err := publish(d.file(e), e)
		if err != nil {
			return nil, err
		}
		listing := &Listing{d.file(e), release}
		others, err := d.List(e.Kind)
		if err == nil && !slices.ContainsFunc(others, e.clashesWith) {
			return listing, nil
		}
		listing.Withdraw()
		if err != nil {
			return nil, err
		}
		time.Sleep(mathrand.N(20 * time.Millisecond))
	}
	return nil, ErrNameTaken
}

func (e Entry) clashesWith(other Entry) bool {
	return other.ID != e.ID && other.Name == e.Name && other.Owner == e.Owner && other.Machine == e.Machine
}

// Withdraw removes the entry. If that fails, the next List cleans it up.
func (l *Listing) Withdraw() {
	l.release()
	_ = os.Remove(l.path)
}

// List returns the entries of a kind, oldest first, with addresses that can be
// dialled from here. It removes those whose process is known to be gone.
func (d Directory) List(kind Kind) ([]Entry, error) {
	return d.ListExcept(kind, func(string) bool { return false })
}

// ListExcept is List without the cost of reading the entries whose IDs are known.
func (d Directory) ListExcept(kind Kind, known func(id string) bool) ([]Entry, error) {
	files, err := os.ReadDir(d.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, file := range files {
		if known(strings.TrimSuffix(file.Name(), ".json")) {
			continue
		}
		e, err := d.read(file.Name())
		switch {
		case err != nil && !errors.Is(err, errNoEntry): // It may be read next time.
		case err != nil:
			// Junk, or a draft that its writer is about to rename.
			if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
				_ = os.Remove(filepath.Join(d.path, file.Name()))
			}
		case d.Gone(e):
			_ = os.Remove(d.file(e))
		case e.Kind == kind:
			e.Address = d.addressFromHere(e)
			if e.Address != "" {
				entries = append(entries, e)
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int {
		return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID))
	})
	return entries, nil
}

// Find returns the entry with an ID, whether or not its process is alive.
func (d Directory) Find(id string) (Entry, bool) {
	e, err := d.read(filepath.Base(id) + ".json")
	return e, err == nil
}

// ForgetHost removes the entries that a host has left from other machines, whose
// death cannot be seen from here. One that stays is only dialled in vain.
func (d Directory) ForgetHost(name string) {
	files, _ := os.ReadDir(d.path)
	for _, file := range files {
		if e, err := d.read(file.Name()); err == nil && e.Kind == Host && e.Name == name && e.Machine != d.machine {
			_ = os.Remove(filepath.Join(d.path, file.Name()))
		}
	}
}

// Writable reports whether this process could announce itself.
func (d Directory) Writable() bool {
	if os.MkdirAll(d.path, 0o700) != nil {
		return false
	}
	probe, err := os.CreateTemp(d.path, "probe-")
	return err == nil && errors.Join(probe.Close(), os.Remove(probe.Name())) == nil
}

// Gone reports whether the process has ended or withdrawn. For another
// machine's process only dialling can tell, and Gone is false.
func (d Directory) Gone(e Entry) bool {
	return !e.Foreign && e.Machine == d.machine && cmp.Or(e.OS, runtime.GOOS) == runtime.GOOS && abandoned(d.file(e))
}

func (d Directory) file(e Entry) string { return filepath.Join(d.path, e.ID+".json") }

func (d Directory) read(name string) (e Entry, err error) {
	text, err := os.ReadFile(filepath.Join(d.path, name))
	if err == nil && (json.Unmarshal(text, &e) != nil || name != e.ID+".json") {
		err = errNoEntry
	}
	return e, err
}

// addressFromHere names the machine of a process that listens on every interface.
// It gives "" for one that only its own machine can reach.
func (d Directory) addressFromHere(e Entry) string {
	name, port, err := net.SplitHostPort(e.Address)
	ip, _ := netip.ParseAddr(name)
	here := e.Machine == d.machine
	switch {
	case err != nil, ip.IsLoopback() && !here:
		return ""
	case ip.IsUnspecified() && here:
		return net.JoinHostPort("127.0.0.1", port)
	case ip.IsUnspecified():
		return net.JoinHostPort(e.Machine, port)
	}
	return e.Address
}
