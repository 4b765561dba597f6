package disk

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A claim is a file that names its Owner. Each has a name of its own, so removing
// a dead process's claim can never remove a live one's.
type claim struct {
	path         string
	stopRenewing func()
}

func claimPrefix(path string) string {
	return "." + strings.TrimPrefix(filepath.Base(path), ".") + ".claim-"
}

// stake writes a claim first and looks for others second: of two rivals, at least
// one then sees the other. If both do, both step back for a random while.
func stake(path string) (mine *claim, err error) {
	const attempts = 4
	text, _ := json.Marshal(Self()) // No field can fail to encode.
	for range attempts {
		name := filepath.Join(filepath.Dir(path), claimPrefix(path)+rand.Text()[:12])
		if err := os.WriteFile(name, text, 0o666); err != nil {
			_ = os.Remove(name) // It may not have been made.
			return nil, err
		}
		mine = &claim{name, Renew(name)}
		var info fs.FileInfo
		info, err = os.Stat(name)
		if err == nil {
			// Machines' clocks differ, so claims are compared by the disk's.
			err = checkClaims(path, filepath.Base(name), info.ModTime())
		}
		if err == nil {
			return mine, nil
		}
		mine.withdraw()
		time.Sleep(mathrand.N(pollEvery))
	}
	return nil, err
}

func (c *claim) withdraw() {
	c.stopRenewing()
	_ = os.Remove(c.path) // One that stays expires.
}

// checkClaims gives ErrHeld if a live process has a claim on path, apart from the
// claim named mine. It removes the claims of the dead.
func checkClaims(path, mine string, now time.Time) error {
	began := time.Now()
	files, err := os.ReadDir(filepath.Dir(path))
	if err != nil {
		return err
	}
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), claimPrefix(path)) || file.Name() == mine {
			continue
		}
		err := outwait(filepath.Join(filepath.Dir(path), file.Name()), now.Sub(began))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// outwait removes a claim whose owner is dead, or gives ErrHeld. If the owner is out
// of sight, it watches until the claim is renewed or expires. The disk's clock is
// ahead of this machine's by skew.
func outwait(path string, skew time.Duration) error {
	_, first, err := readClaim(path)
	if err != nil {
		return err
	}
	for began := time.Now(); ; time.Sleep(pollEvery) {
		owner, renewed, err := readClaim(path)
		if err != nil {
			return err
		}
		silence := max(time.Since(renewed)+skew, time.Since(began))
		switch {
		case !renewed.Equal(first):
			return ErrLocked
		case owner.Gone(silence):
			return os.Remove(path)
		case owner.inSight():
			return ErrLocked
		}
	}
}

// readClaim asks the open file for its time, since opening makes NFS drop what it has cached.
func readClaim(path string) (owner Owner, renewed time.Time, err error) {
	file, err := os.Open(path)
	if err != nil {
		return owner, renewed, err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	info, err := file.Stat()
	if err != nil {
		return owner, renewed, err
	}
	_ = json.NewDecoder(file).Decode(&owner) // One that is still being written names nobody in sight.
	return owner, info.ModTime(), nil
}
