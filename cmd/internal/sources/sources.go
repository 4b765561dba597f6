// Package sources finds the files that a command's arguments stand for.
package sources

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/godwit-vm/godwit/internal/hint"
)

// Find returns each path that is a file, and from each that is a folder the files whose
// names end in suffix. Within a folder it passes over hidden names, and links to folders.
func Find(paths []string, suffix string) ([]string, error) {
	var found []string
	seen := map[string]bool{}
	add := func(path string) {
		path = filepath.Clean(path)
		if !seen[path] {
			found, seen[path] = append(found, path), true
		}
	}
	for _, root := range paths {
		info, err := os.Stat(root)
		if err != nil {
			return nil, unreadable(root, err)
		}
		if !info.IsDir() {
			add(root)
			continue
		}
		err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			path := filepath.Join(root, filepath.FromSlash(name))
			switch {
			case name != "." && strings.HasPrefix(entry.Name(), "."):
				if entry.IsDir() {
					return fs.SkipDir
				}
			case err != nil:
				return unreadable(path, err)
			case strings.HasSuffix(name, suffix) && isRegular(path):
				add(path)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func unreadable(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return hint.Errorf("cannot read %s: %w", path, err).Suggest("check the path, and that you may read it")
}
