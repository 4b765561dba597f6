//go:build unix

package directory

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// publish writes the file and returns it locked. The system drops the lock
// however the process ends, and unlike a pid it is not handed to another.
func publish(path string, text []byte) (*os.File, error) {
	file, err := os.OpenFile(path+".new", os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	// Where locks do not work, abandoned fails too, and keeps every entry.
	_ = unix.Flock(int(file.Fd()), unix.LOCK_EX)
	if _, err = file.Write(text); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return file, nil
}

func abandoned(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close() //nolint:errcheck // Nothing was written.
	return unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) == nil
}
