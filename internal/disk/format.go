package disk

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/godwit-vm/godwit/internal/hint"
)

// ErrDamaged says that a file does not name its format.
var ErrDamaged = errors.New("is damaged")

// A Format is a kind of file or folder, and the newest version of it. It is named in
// the line "godwit NAME VERSION", which any release can read on any CPU.
type Format struct {
	Name    string
	Version int
	// Instead, if not empty, is what one can do who will not upgrade.
	Instead string
}

// Line returns the one that names the format.
func (f Format) Line() []byte { return fmt.Appendf(nil, "godwit %s %d\n", f.Name, f.Version) }

// VersionOf returns the version that the first line of text names, or 0 if it is not of this format.
func (f Format) VersionOf(text []byte) (version int) {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	if _, err := fmt.Sscanf(string(line), "godwit "+f.Name+" %d\n", &version); err != nil {
		return 0
	}
	return version
}

// Check gives a [TooNewError] if this release cannot read the version that is at path.
func (f Format) Check(path string, version int) error {
	if version > f.Version {
		return &TooNewError{path, version, f}
	}
	return nil
}

// A TooNewError says that a later release has written something. That must be left as it is.
type TooNewError struct {
	path    string
	version int
	known   Format
}

func (e *TooNewError) Error() string { return e.Unwrap().Error() }

func (e *TooNewError) Unwrap() error {
	advice := "upgrade Godwit on this machine to the release that wrote it"
	if e.known.Instead != "" {
		advice += ", or " + e.known.Instead
	}
	return hint.Errorf("%s has format %d, and this release of Godwit reads up to %d; it was not changed", e.path, e.version, e.known.Version).Suggest("%s", advice)
}

// markName is the file that names the format of all that its folder holds.
const markName = "format"

// CheckFolder returns the version that a folder is marked with, or 0 if it has no mark.
func (f Format) CheckFolder(folder string) (version int, err error) {
	mark := filepath.Join(folder, markName)
	text, err := os.ReadFile(mark)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	version = f.VersionOf(text)
	if version == 0 {
		return 0, fmt.Errorf("%s %w", mark, ErrDamaged)
	}
	return version, f.Check(folder, version)
}

// MarkFolder says that a folder has this version.
func (f Format) MarkFolder(folder string) error {
	return WritePrivate(filepath.Join(folder, markName), f.Line())
}

// WriteRecord keeps one value at path, as a [Log] with a single record.
func WriteRecord[R any](path string, f Format, record R) error {
	text, err := AppendRecords(f.Line(), record)
	if err != nil {
		return err
	}
	return WritePrivate(path, text)
}

// ReadRecord returns what [WriteRecord] has kept. It reports false if that is absent
// or damaged, and gives an error only if it is too new.
func ReadRecord[R any](path string, f Format) (record R, found bool, err error) {
	text, _ := os.ReadFile(path) // Then it names no format.
	version := f.VersionOf(text)
	if version != f.Version {
		return record, false, f.Check(path, version)
	}
	_, line, _ := bytes.Cut(text, []byte("\n"))
	record, found = ParseRecord[R](line)
	return record, found, nil
}
