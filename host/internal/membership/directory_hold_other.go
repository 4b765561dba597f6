//go:build !unix

package membership

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
)

// publish writes the file and keeps it open until release is called. Windows neither
// removes nor renames an open file, so it is written in place, and readers skip it
// until it is whole.
func publish(path string, e Entry) (release func(), err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := json.NewEncoder(file).Encode(e); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(path))
	}
	return func() { _ = file.Close() }, nil
}

func abandoned(path string) bool {
	err := os.Remove(path)
	return err == nil || errors.Is(err, fs.ErrNotExist)
}
