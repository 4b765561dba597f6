package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/godwit-vm/godwit/internal/disk"
)

const historyLines = 2000

// prepareHistory leaves a file of at most historyLines that only its owner can read,
// and returns its path, or "" if it cannot. The editor would shorten a longer one
// itself, into a new file that anyone may read.
func prepareHistory(path string) string {
	if path == "" || os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return ""
	}
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return ""
	}
	lines := slices.Collect(bytes.Lines(text))
	if err != nil || len(lines) > historyLines {
		kept := lines[max(0, len(lines)-historyLines):]
		if disk.WriteFile(path, 0o600, bytes.Join(kept, nil)) != nil {
			return ""
		}
	}
	if os.Chmod(path, 0o600) != nil {
		return ""
	}
	return path
}
