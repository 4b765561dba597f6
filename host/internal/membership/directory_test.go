package membership

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func announce(t *testing.T, d Directory, e Entry) *Listing {
	t.Helper()
	e.ID, e.Kind, e.Started = NewID(), Host, time.Now()
	if e.Address == "" {
		e.Address = "127.0.0.1:1"
	}
	listing, err := d.Announce(e)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(listing.Withdraw)
	return listing
}

func expect(t *testing.T, d Directory, want ...string) {
	t.Helper()
	entries, err := d.List(Host)
	var got []string
	for _, e := range entries {
		got = append(got, e.Name+" "+e.Address)
	}
	slices.Sort(got)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("listed %q, error %v; want %q", got, err, want)
	}
}

func TestEntriesComeAndGo(t *testing.T) {
	d := OpenDirectory(filepath.Join(t.TempDir(), "live"))
	expect(t, d)
	polite, killed := announce(t, d, Entry{Name: "a"}), announce(t, d, Entry{Name: "b"})
	expect(t, d, "a 127.0.0.1:1", "b 127.0.0.1:1")
	polite.Withdraw()
	killed.release()
	expect(t, d)
	if left, _ := os.ReadDir(d.path); len(left) != 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestJunkIsSkipped(t *testing.T) {
	d := OpenDirectory(t.TempDir())
	for name, text := range map[string]string{"a.json": "{", "b.json": `{"id":"../c","kind":"host"}`} {
		if err := os.WriteFile(filepath.Join(d.path, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	announce(t, d, Entry{Name: "a"})
	expect(t, d, "a 127.0.0.1:1")
}

func TestNamesAreUniqueForEachOwner(t *testing.T) {
	d := OpenDirectory(t.TempDir())
	announce(t, d, Entry{Name: "north"})
	announce(t, d, Entry{Name: "north", Owner: "some run"})
	if _, err := d.Announce(Entry{ID: NewID(), Kind: Host, Name: "north", Address: "127.0.0.1:2"}); !errors.Is(err, ErrNameTaken) {
		t.Errorf("a second north gave %v", err)
	}
}

func TestAddressesAsEachMachineSeesThem(t *testing.T) {
	desk := Directory{t.TempDir(), "desk"}
	announce(t, desk, Entry{Name: "open", Address: "[::]:7"})
	announce(t, desk, Entry{Name: "private", Address: "127.0.0.1:8"})
	expect(t, desk, "open 127.0.0.1:7", "private 127.0.0.1:8")
	expect(t, Directory{desk.path, "laptop"}, "open desk:7")
}
