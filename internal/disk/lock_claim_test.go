package disk

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func leaveClaim(t *testing.T, path string, owner Owner, renewed time.Time) string {
	t.Helper()
	name := filepath.Join(filepath.Dir(path), claimPrefix(path)+"other")
	text, err := json.Marshal(owner)
	if err := errors.Join(err, os.WriteFile(name, text, 0o600), os.Chtimes(name, renewed, renewed)); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestOnlyOneOfManyRivalsGetsAClaim(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	var winners atomic.Int32
	var rivals sync.WaitGroup
	for range 4 {
		rivals.Go(func() {
			mine, err := stake(path)
			if err == nil {
				winners.Add(1)
				t.Cleanup(mine.withdraw)
			}
		})
	}
	rivals.Wait()
	if winners.Load() > 1 {
		t.Fatalf("%d have the lock", winners.Load())
	}
}

func TestAClaimKeepsOthersOutUntilItIsWithdrawn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	mine, err := stake(path)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := stake(path); !errors.Is(err, ErrLocked) {
		t.Errorf("a second claim gave %v", err)
	}
	if _, err := TakeLock(path, 0); !errors.Is(err, ErrLocked) {
		t.Errorf("the system's lock gave %v", err)
	}
	mine.withdraw()
	lock, err := TakeLock(path, 0)
	if err != nil {
		t.Fatal(err)
	}
	if err := lock.Close(); err != nil {
		t.Fatal(err)
	}
}

func TestAClaimLastsAsLongAsItsOwner(t *testing.T) {
	child := exec.Command(os.Args[0], "-test.run=^$")
	if err := child.Run(); err != nil {
		t.Fatal(err)
	}
	ended, reborn := Self(), Self()
	ended.PID, reborn.Start = child.Process.Pid, "earlier"
	for name, c := range map[string]struct {
		owner   Owner
		silence time.Duration
		held    bool
	}{
		"suspended":       {Self(), time.Hour, true},
		"ended":           {ended, 0, false},
		"pid used again":  {reborn, 0, Self().Start == ""},
		"silent far away": {Owner{Machine: "elsewhere", PID: 1}, 2 * lease, false},
	} {
		path := filepath.Join(t.TempDir(), "lock")
		leaveClaim(t, path, c.owner, time.Now().Add(-c.silence))
		if err := checkClaims(path, "", time.Now()); errors.Is(err, ErrLocked) != c.held {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAnotherMachinesClaimIsWatched(t *testing.T) {
	for _, renewed := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "lock")
			theirs := leaveClaim(t, path, Owner{Machine: "elsewhere", PID: 1}, time.Now())
			if renewed {
				defer Renew(theirs)()
			}
			if err := checkClaims(path, "", time.Now()); errors.Is(err, ErrLocked) != renewed {
				t.Errorf("renewed is %v, and it gave %v", renewed, err)
			}
		})
	}
}
