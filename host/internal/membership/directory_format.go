package membership

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
)

// HomeVersion is that of a GODWIT_HOME: its layout, and each file in it that has no version of its own.
const HomeVersion = 1

const (
	formatFile = "format"
	formatLine = "godwit home %d\n"
)

// CheckHomeFormat refuses a GODWIT_HOME that a later release has written. It changes nothing.
func CheckHomeFormat(folder string) error {
	path := filepath.Join(folder, formatFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil // It is new, or whatever uses it next says what is wrong.
	}
	var found int
	if _, err := fmt.Sscanf(string(text), formatLine, &found); err != nil {
		return hint.Errorf("cannot use GODWIT_HOME: %s is damaged", path).Suggest("if no later release of Godwit has used the folder, remove that file")
	} else if found > HomeVersion {
		return hint.Errorf("cannot use GODWIT_HOME: %s has format %d, and this release of Godwit reads up to %d; nothing in it was changed", folder, found, HomeVersion).
			Suggest("upgrade Godwit on this machine, or set GODWIT_HOME to another folder")
	}
	return nil
}

// MarkHomeFormat writes the version in a GODWIT_HOME that has none yet.
func MarkHomeFormat(folder string) {
	path := filepath.Join(folder, formatFile)
	if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) {
		_ = disk.WritePrivate(path, fmt.Appendf(nil, formatLine, HomeVersion)) // A folder with no mark has format 1.
	}
}
