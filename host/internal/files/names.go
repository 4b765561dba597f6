package files

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// This file tells when two paths lead to one file.

// locate returns the same name for every path that leads to a place, and what is there, if anything.
// Within the start folder the name is relative, since the folder may be renamed or copied.
func (s *Server) locate(name string) (string, fs.FileInfo) {
	local, ok := s.files.(*Local)
	if !ok || name == "" || isDevice(key(name)) {
		return key(name), nil
	}
	start, _ := local.Start()
	folder, confined := local.tree.(*Folder)
	if confined {
		start = folder.root.Name()
	}
	gate := Gate{start: start}
	top, topErr := gate.resolve(".")
	real, err := gate.resolve(name)
	if topErr != nil || err != nil || confined && !within(real, top) {
		return key(name), nil
	}
	info, _ := os.Stat(real) // There may be nothing.
	if within(real, top) {
		real, _ = filepath.Rel(top, real) // within has just done so.
	}
	return filepath.ToSlash(real), info
}

// realName is the name that locate gives.
func (s *Server) realName(name string) string {
	real, _ := s.locate(name)
	return real
}

// isAmong reports whether a file has one of some names too, as by a hard link.
func (s *Server) isAmong(name string, others map[string]bool) bool {
	_, info := s.locate(name)
	for other, counts := range others {
		if _, otherInfo := s.locate(other); counts && os.SameFile(info, otherInfo) {
			return true
		}
	}
	return false
}

// target is realName for a path of an op. A remove or a rename works on a link itself.
func (s *Server) target(v verb, name string) string {
	switch {
	case name == "":
		return ""
	case v != verbRemove && v != verbRename:
		return s.realName(name)
	}
	folder, base := filepath.Split(name)
	return path.Join(s.realName(folder+"."), base)
}
