package sweep

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// An item is a folder or a regular file. Links and the like are never copied.
type item struct {
	name string // With slashes, from the root of its tree.
	mode fs.FileMode
}

// list returns what is at or below root, but for the folders to be left out.
func list(root string, leftOut ...string) (items []item, err error) {
	var skipped []fs.FileInfo
	for _, folder := range leftOut {
		if info, err := os.Stat(folder); err == nil {
			skipped = append(skipped, info)
		}
	}
	err = filepath.Walk(root, func(file string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		} else if slices.ContainsFunc(skipped, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
			return filepath.SkipDir
		}
		name, err := filepath.Rel(root, file)
		if info.IsDir() || info.Mode().IsRegular() {
			items = append(items, item{filepath.ToSlash(name), info.Mode()})
		}
		return err
	})
	return items, err
}

// Send adds a copy of a file or folder to the stock, without the folders to be left out.
func (w *Executor) Send(from, as string, leftOut ...string) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	items, err := list(from, append(leftOut, w.folder)...)
	if err != nil {
		return err
	} else if len(items) == 0 {
		return errors.New("it is not a file or a folder that can be sent")
	}
	to := filepath.Join(w.Stock(), as)
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	for _, it := range items {
		if err := it.copy(from, to, false); err != nil {
			return err
		}
	}
	return nil
}

// furnish makes a work folder. The program itself is only linked: it may be large, and no run changes it.
func (w *Executor) furnish(folder, program string) error {
	items, err := w.stock()
	for _, it := range items {
		if err == nil && (it.name != path.Clean(filepath.ToSlash(program)) || os.Link(filepath.Join(w.Stock(), it.name), filepath.Join(folder, it.name)) != nil) {
			err = it.copy(w.Stock(), folder, false)
		}
	}
	return err
}

func (it item) copy(fromRoot, toRoot string, durable bool) error {
	target := filepath.Join(toRoot, it.name)
	if it.mode.IsDir() {
		return os.MkdirAll(target, 0o777)
	}
	from, err := os.Open(filepath.Join(fromRoot, it.name))
	if err != nil {
		return err
	}
	defer from.Close() //nolint:errcheck // It was only read.
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, it.mode.Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	if err == nil && durable {
		err = to.Sync()
	}
	return errors.Join(err, to.Close())
}

// KeepFile copies the named files of a work folder into another, and puts them on the disk.
func KeepFile(from string, names []string, to string) error {
	for _, name := range names {
		info, err := os.Lstat(filepath.Join(from, name))
		if err == nil {
			err = os.MkdirAll(filepath.Dir(filepath.Join(to, name)), 0o777)
		}
		if err == nil {
			err = item{name, info.Mode()}.copy(from, to, true)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// CheckPattern says what is wrong with a pattern of files to collect.
func CheckPattern(pattern string) error {
	if _, err := path.Match(pattern, ""); err != nil {
		return errors.New("it is not a pattern; `*`, `?`, `[a-z]` and `**/` are known")
	} else if !filepath.IsLocal(strings.NewReplacer("*", "x", "?", "x").Replace(pattern)) {
		return errors.New("it must lie within the command's work folder")
	}
	return nil
}

// matches returns the files in a folder that a pattern names, or that are in a folder which one names.
func matches(folder string, patterns []string) (names []string, err error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	items, err := list(folder)
	for _, it := range items {
		if it.mode.IsRegular() && slices.ContainsFunc(patterns, func(pattern string) bool {
			return pattern == "." || match(strings.Split(path.Clean(filepath.ToSlash(pattern)), "/"), strings.Split(it.name, "/"))
		}) {
			names = append(names, it.name)
		}
	}
	return names, err
}

func match(pattern, name []string) bool {
	switch {
	case len(pattern) == 0:
		return true
	case len(name) == 0:
		return false
	case pattern[0] == "**":
		return match(pattern[1:], name) || match(pattern, name[1:])
	}
	fits, _ := path.Match(pattern[0], name[0]) // A value may have made it malformed, and then it is a plain name.
	return (fits || pattern[0] == name[0]) && match(pattern[1:], name[1:])
}

// remove also takes the folders that a command has made read-only.
func remove(folder string) {
	if os.RemoveAll(folder) == nil {
		return
	}
	// What still stays is in the system's temporary folder.
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(folder)
}
