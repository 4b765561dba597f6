package membership

import (
	"os"
	"path/filepath"
)

// ForgetHost removes the entries that a host has left from other machines, whose
// death cannot be seen from here. One that stays is only dialled in vain.
func (d Directory) ForgetHost(name string) {
	files, _ := os.ReadDir(d.path)
	for _, file := range files {
		if e, err := d.read(file.Name()); err == nil && e.Kind == Host && e.Name == name && e.Machine != d.machine {
			_ = os.Remove(filepath.Join(d.path, file.Name()))
		}
	}
}
