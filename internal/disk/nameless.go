package disk

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// CreateNameless opens a new private file in a folder. The system removes it once it is closed, or the process has died.
func CreateNameless(folder string) (*os.File, error) {
	const flags = os.O_RDWR | os.O_CREATE | os.O_EXCL
	path := filepath.Join(folder, ".godwit-scratch-"+rand.Text()[:8])
	if runtime.GOOS == "windows" { // It removes no file that is open.
		const deleteOnClose = 0x04000000
		return os.OpenFile(path, flags|deleteOnClose, 0o600)
	}
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(path); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
