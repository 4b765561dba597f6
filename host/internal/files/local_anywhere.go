package files

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/godwit-vm/godwit/stdlib"
)

// Anywhere returns the whole file system, with relative paths starting in a
// folder, or if that is empty, in the working one.
func Anywhere(folder string) Tree { return anywhere(folder) }

type anywhere string

// Start returns the folder that was given to [Anywhere], and false for another tree.
func (f *Local) Start() (folder string, ok bool) {
	start, ok := f.tree.(anywhere)
	return string(start), ok
}

var errShare = fmt.Errorf("%w: a path that starts with @ names a host's share, and here there is none; migrate to host.sharing(name), or write ./@ for a plain file", stdlib.ErrDenied)

func (a anywhere) place(name string) (string, error) {
	if strings.HasPrefix(name, "@") {
		return "", errShare
	}
	return PathFrom(string(a), name), nil
}

// PathFrom returns where a path leads from a folder. Unlike filepath.Join it keeps "..", which may follow a link.
func PathFrom(folder, name string) string {
	switch {
	case folder == "" || filepath.IsAbs(name):
		return name
	case name != "" && os.IsPathSeparator(name[0]): // On Windows that is the top of the folder's drive.
		return filepath.VolumeName(folder) + name
	}
	return folder + string(filepath.Separator) + name
}

func (a anywhere) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	name, err := a.place(name)
	if err != nil {
		return nil, err
	}
	return os.OpenFile(name, flag, perm)
}

func (a anywhere) Stat(name string) (fs.FileInfo, error) {
	name, err := a.place(name)
	if err != nil {
		return nil, err
	}
	return os.Stat(name)
}

func (a anywhere) Remove(name string) error {
	name, err := a.place(name)
	if err != nil {
		return err
	}
	return os.Remove(name)
}

func (a anywhere) Rename(from, to string) error {
	from, fromErr := a.place(from)
	to, toErr := a.place(to)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return err
	}
	return os.Rename(from, to)
}

func (a anywhere) MkdirAll(name string, perm fs.FileMode) error {
	name, err := a.place(name)
	if err != nil {
		return err
	}
	return os.MkdirAll(name, perm)
}
