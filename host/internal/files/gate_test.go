//go:build unix

package files

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/godwit-vm/godwit/stdlib"
)

// furnish makes a start folder with a GODWIT_HOME inside it, and a folder beside it.
func furnish(t *testing.T) (h *home, outside, secret string) {
	h, outside = newHome(t, false), t.TempDir()
	secret = filepath.Join(h.folder, "config", "godwit")
	h.check(errors.Join(os.MkdirAll(secret, 0o700), os.Mkdir(outside+"/exposed", 0o700)))
	for _, path := range []string{h.folder + "/in", secret + "/key", outside + "/private", outside + "/open", outside + "/exposed/data"} {
		h.check(os.WriteFile(path, []byte("text"), 0o600))
	}
	for name, target := range map[string]string{"out": outside, "dangling": outside + "/new", "keys": "config/godwit", "alias": "in"} {
		h.check(os.Symlink(target, filepath.Join(h.folder, name)))
	}
	return h, outside, secret
}

func expectDenied(t *testing.T, c *Client, paths ...string) {
	t.Helper()
	for _, path := range paths {
		_, readErr := c.ReadAt(path, make([]byte, 1), 0)
		_, statErr := c.Stat(path)
		_, listErr := c.List(path)
		for i, err := range []error{readErr, statErr, listErr, c.Create(path), add(c, path, "x"), c.Mkdir(path)} {
			if !errors.Is(err, stdlib.ErrDenied) {
				t.Errorf("%s: op %d gave %v", path, i, err)
			}
		}
	}
}

func expectReadable(t *testing.T, c *Client, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if n, err := c.ReadAt(path, make([]byte, 9), 0); n != 4 || err != nil {
			t.Errorf("%s gave %d bytes, error %v", path, n, err)
		}
	}
}

func TestWhatAHomeServes(t *testing.T) {
	h, outside, secret := furnish(t)
	h.server.Gate = NewGate(h.folder, []string{outside + "/exposed", outside + "/result.csv", secret}, secret)
	away, up := h.client("", nil, true), "../"+filepath.Base(outside)
	expectReadable(t, away, "in", "alias", "config/../in", h.folder+"/in", outside+"/exposed/data", "out/exposed/data")
	h.check(errors.Join(put(away, outside+"/result.csv", "x"), away.Mkdir("new/deep"), away.Rename("new", "newer")))
	expectDenied(t, away, "..", outside+"/private", up+"/private", "out/private", "dangling", "absent/../out/private",
		outside+"/exposed-too", outside+"/exposed/../private", "config/godwit", "config/godwit/key", "keys/key", "keys/new")
	for i, err := range []error{away.Rename("config", "loot"), away.Rename("in", "out/in"), away.Rename("out/private", "loot"), away.Remove("out/private")} {
		if !errors.Is(err, stdlib.ErrDenied) {
			t.Errorf("op %d gave %v", i, err)
		}
	}

	atHome := h.client("", nil, false)
	expectReadable(t, atHome, outside+"/private")
	away.Hold(outside+"/private", true)
	atHome.Hold(outside+"/open", true)
	atHome.Hold(secret+"/key", true)
	expectReadable(t, away, outside+"/open")
	expectDenied(t, away, outside+"/private", secret+"/key")
	saved := atHome.Notes()
	atHome.Hold(outside+"/open", false)
	expectDenied(t, away, outside+"/open")
	h.server.KeepOpen(saved)
	expectReadable(t, away, outside+"/open")
}

func TestAShareCannotBeLeft(t *testing.T) {
	h, outside, secret := furnish(t)
	visitor := func(secret string) *Client {
		readable, err := Confine(h.folder, false, secret)
		h.check(err)
		writable, err := Confine(h.folder, true, secret)
		h.check(err)
		shares := NewShares("north", map[string]*Folder{"ro": readable, "rw": writable}, t.TempDir())
		t.Cleanup(shares.Close)
		return h.clientAt(Place{Shares: shares.For("life", "run", false)}, "", nil)
	}
	for _, c := range []*Client{visitor(secret), visitor("")} {
		expectReadable(t, c, "@ro/in", "@rw/alias", "@ro//in")
		expectDenied(t, c, "@rw/..", "@rw/../"+filepath.Base(outside)+"/private", "@rw/out/private", "@ro/out/private", "@typo/in", "@", "in")
		for i, err := range []error{c.Create("@ro/in"), add(c, "@ro/in", "x"), c.Remove("@ro/in"), c.Rename("@ro/in", "@ro/x"), c.Mkdir("@ro/x"), c.Create("@rw/dangling")} {
			if !errors.Is(err, stdlib.ErrDenied) {
				t.Errorf("op %d gave %v", i, err)
			}
		}
		h.check(errors.Join(put(c, "@rw/log", "head\n"), add(c, "@rw/log", "line\n"), c.Flush(false)))
		if text, _ := os.ReadFile(h.folder + "/log"); string(text) != "head\nline\n" {
			t.Errorf("the log holds %q", text)
		}
	}
	expectDenied(t, visitor(secret), "@rw/config/godwit/key", "@rw/keys/key")
}
