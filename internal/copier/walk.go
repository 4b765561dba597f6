package copier

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// Walk visits the folders and regular files at or below from, but for those that are left out.
// It names each as if from were called as. Links and devices are never copied, so it passes over them.
func Walk(from, as string, leftOut []string, visit func(file, name string, info fs.FileInfo) error) error {
	var hidden []fs.FileInfo
	for _, file := range leftOut {
		if info, err := os.Stat(file); err == nil {
			hidden = append(hidden, info)
		}
	}
	return filepath.Walk(from, func(file string, info fs.FileInfo, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil // A running job has just removed it.
		} else if err != nil {
			return err
		}
		isHidden := slices.ContainsFunc(hidden, func(other fs.FileInfo) bool { return os.SameFile(info, other) })
		if isHidden && info.IsDir() {
			return filepath.SkipDir
		}
		if isHidden || !info.IsDir() && !info.Mode().IsRegular() {
			return nil
		}
		within, err := filepath.Rel(from, file)
		if err != nil {
			return err
		}
		return visit(file, path.Join(as, filepath.ToSlash(within)), info)
	})
}

// Copy is [Sender.Add] within one machine, where files keep their permissions and a disk
// may share their blocks. With durable, it returns once they are on the disk.
func Copy(from, to string, durable bool, leftOut ...string) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	found := false
	err = Walk(from, ".", leftOut, func(file, name string, info fs.FileInfo) error {
		found = true
		if info.IsDir() {
			return os.MkdirAll(filepath.Join(to, name), 0o777)
		}
		return copyFile(file, filepath.Join(to, name), info.Mode().Perm(), durable)
	})
	if err == nil && !found {
		return errors.New("it is not a file or a folder that can be sent")
	}
	return err
}

func copyFile(from, to string, perm fs.FileMode, durable bool) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close() //nolint:errcheck // It was only read.
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	if err == nil && durable {
		err = target.Sync()
	}
	return errors.Join(err, target.Close())
}

// NameOf returns the name under which a user's path is sent. One within the
// working folder keeps its path, and any other its last name.
func NameOf(file string) string {
	if whole, err := filepath.Abs(file); err == nil && !filepath.IsLocal(file) {
		file = filepath.Base(whole)
	}
	return filepath.ToSlash(filepath.Clean(file))
}
