package wire

import (
	"io/fs"

	"github.com/godwit-vm/godwit/internal/disk"
)

// WriteFile replaces the file at path with the given parts, such as a snapshot. A crash
// at any point leaves either the old file or the new one, whole. A new file gets perm,
// and an old one keeps its own.
func WriteFile(path string, perm fs.FileMode, parts ...[]byte) error {
	return disk.WriteFile(path, perm, parts...)
}
