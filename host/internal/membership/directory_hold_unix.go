//go:build unix

package membership

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/godwit-vm/godwit/internal/disk"
)

// A record is what an entry's file holds.
type record struct {
	Entry
	// Claim stands in for the lock, on a disk that has none.
	Claim *disk.Owner `json:"claim,omitempty"`
	// Holder has the lock. It is for readers that cannot ask for one.
	Holder *disk.Owner `json:"holder,omitempty"`
}

// publish writes the file and holds it until release is called. The system drops
// a lock however the process ends, and unlike a pid it is not handed to another.
func publish(path string, e Entry) (release func(), err error) {
	file, err := os.OpenFile(path+".new", os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	r := record{Entry: e}
	if unix.Flock(int(file.Fd()), unix.LOCK_EX) != nil {
		r.Claim = new(disk.Self())
	} else {
		r.Holder = new(disk.Self())
	}
	err = json.NewEncoder(file).Encode(r)
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	if r.Claim != nil {
		_ = file.Close() // It holds no lock.
		return disk.Renew(path), nil
	}
	return func() { _ = file.Close() }, nil
}

func abandoned(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close() //nolint:errcheck // Nothing was written.
	var r record
	if json.NewDecoder(file).Decode(&r) != nil {
		return false
	}
	if r.Claim == nil {
		err := unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB)
		if err == nil || errors.Is(err, unix.EWOULDBLOCK) {
			return err == nil
		}
		return r.Holder != nil && r.Holder.Gone(0) // It renews nothing, so its silence tells nothing.
	}
	info, err := file.Stat()
	return err == nil && r.Claim.Gone(time.Since(info.ModTime()))
}
