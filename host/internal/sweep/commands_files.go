package sweep

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/copier"
)

// This file puts files into a command's work folder, and takes them out.

// Send adds a copy of a file or folder to the stock, without the folders to be left out.
func (w *Executor) Send(from string, leftOut ...string) error {
	return copier.Copy(from, filepath.Join(w.Stock(), copier.NameOf(from)), false, append(leftOut, w.folder)...)
}

// furnish makes a work folder. The program itself is only linked: it may be large, and no run changes it.
func (w *Executor) furnish(folder, program string) error {
	sent, linked := filepath.Join(w.Stock(), program), filepath.Join(folder, program)
	if filepath.IsLocal(program) && isFile(sent) && os.MkdirAll(filepath.Dir(linked), 0o777) == nil && os.Link(sent, linked) == nil {
		return copier.Copy(w.Stock(), folder, false, sent)
	}
	return copier.Copy(w.Stock(), folder, false)
}

// keepFiles copies the named files of a work folder into another, and puts them on the disk.
func keepFiles(from string, names []string, to string) error {
	for _, name := range names {
		if err := copier.Copy(filepath.Join(from, name), filepath.Join(to, name), true); err != nil {
			return err
		}
	}
	return nil
}

// checkPattern says what is wrong with a pattern of files to collect.
func checkPattern(pattern string) error {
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
	err = copier.Walk(folder, ".", nil, func(_, name string, info fs.FileInfo) error {
		if !info.IsDir() && slices.ContainsFunc(patterns, func(pattern string) bool {
			return pattern == "." || match(strings.Split(path.Clean(filepath.ToSlash(pattern)), "/"), strings.Split(name, "/"))
		}) {
			names = append(names, name)
		}
		return nil
	})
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
