package membership

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/link"
)

// This file describes hosts to other machines, and remembers those that
// were met, so that the cluster can be found again with no flags.

const (
	forgetAfter = 90 * 24 * time.Hour
	touchAfter  = time.Hour
)

// A Card says who a host is and where it can be reached.
type Card struct {
	ID      string      `json:"id"`
	Name    string      `json:"name"`
	Member  link.Member `json:"member"`
	Machine string      `json:"machine"`
	// Folder tells apart the GODWIT_HOMEs of one machine.
	Folder    string   `json:"folder"`
	Started   int64    `json:"started"` // In milliseconds, by its own clock.
	Addresses []string `json:"addresses"`
}

// A Contact is a card with what this machine knows about it.
type Contact struct {
	Card
	// Via is an address at which the host was reached from here. It may be a
	// tunnel or a relay, of which the host itself knows nothing.
	Via string `json:"via,omitempty"`

	seen time.Time
}

// Routes returns the addresses to try from a machine, best first.
func (c Contact) Routes(machine string) []string {
	var routes []string
	if c.Via != "" {
		routes = append(routes, c.Via)
	}
	for _, address := range c.Addresses {
		if address != c.Via && (c.Machine == machine || !IsLoopback(address)) {
			routes = append(routes, address)
		}
	}
	return routes
}

// A Book is a folder with one file for each host that was met.
type Book struct {
	folder string
}

// OpenBook returns the book in a folder, which need not exist.
func OpenBook(folder string) Book { return Book{folder} }

// Folder returns where the contacts are.
func (b Book) Folder() string { return b.folder }

// file is the same for a host that has been restarted.
func (b Book) file(c Card) string {
	return filepath.Join(b.folder, disk.Digest(c.Member.String()+c.Name)+".json")
}

func read(path string) (c Contact, ok bool) {
	text, err := os.ReadFile(path)
	info, statErr := os.Stat(path)
	if err != nil || statErr != nil {
		return c, false
	}
	c.seen = info.ModTime()
	return c, json.Unmarshal(text, &c) == nil
}

// All returns the contacts, the most recently seen first.
func (b Book) All() []Contact {
	files, _ := os.ReadDir(b.folder) // No folder, no contacts.
	var all []Contact
	for _, file := range files {
		if c, ok := read(filepath.Join(b.folder, file.Name())); ok && strings.HasSuffix(file.Name(), ".json") {
			all = append(all, c)
		}
	}
	slices.SortStableFunc(all, func(a, b Contact) int { return b.seen.Compare(a.seen) })
	// Age counts from the newest, so a machine that was long switched off forgets no one.
	for len(all) > 0 && all[0].seen.Sub(all[len(all)-1].seen) > forgetAfter {
		_ = os.Remove(b.file(all[len(all)-1].Card)) // Or the next time.
		all = all[:len(all)-1]
	}
	return all
}

// Note records that a host is alive and, unless via is empty, where it was
// reached. The contact is good even if it could not be written.
func (b Book) Note(card Card, via string) (Contact, error) {
	old, known := read(b.file(card))
	moved := slices.Contains(old.Addresses, old.Via) && !slices.Contains(card.Addresses, old.Via)
	if via == "" && !moved {
		via = old.Via
	}
	c := Contact{Card: card, Via: via}
	if known && old.ID == c.ID && old.Via == c.Via && time.Since(old.seen) < touchAfter {
		return c, nil
	}
	text, err := json.Marshal(c)
	if err != nil {
		return c, err
	}
	return c, disk.WritePrivate(b.file(card), text)
}

// Forget drops a member's host, if it is in the book.
func (b Book) Forget(member link.Member, name string) {
	_ = os.Remove(b.file(Card{Member: member, Name: name}))
}
