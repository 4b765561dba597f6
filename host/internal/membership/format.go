package membership

import (
	"errors"

	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
)

// HomeVersion is that of a GODWIT_HOME: its layout, and each file in it that has no version of its own.
const HomeVersion = 1

var homeFormat = disk.Format{Name: "home", Version: HomeVersion, Instead: "set GODWIT_HOME to another folder"}

// CheckHomeFormat refuses a GODWIT_HOME that a later release has written. It changes nothing.
func CheckHomeFormat(folder string) error {
	_, err := homeFormat.CheckFolder(folder)
	if errors.Is(err, disk.ErrDamaged) {
		return hint.Errorf("cannot use GODWIT_HOME: %w", err).Suggest("if no later release of Godwit has used the folder, remove that file")
	} else if _, tooNew := errors.AsType[*disk.TooNewError](err); tooNew {
		return hint.Errorf("cannot use GODWIT_HOME: %w", err)
	}
	return nil // If it cannot be read, whatever uses it next says what is wrong.
}

// MarkHomeFormat writes the version in a GODWIT_HOME that has none yet.
func MarkHomeFormat(folder string) {
	if version, err := homeFormat.CheckFolder(folder); version == 0 && err == nil {
		_ = homeFormat.MarkFolder(folder) // A folder with no mark has format 1.
	}
}
