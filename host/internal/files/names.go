package files

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

// This file tells where a path leads, and when two lead to one file.

// key is the same for the plain spellings of one path.
func key(name string) string { return path.Clean(name) }

// covers reports whether a file is at a path, or below it. Both are keys.
func covers(path, file string) bool {
	rest, ok := strings.CutPrefix(file, path)
	return ok && (rest == "" || rest[0] == '/')
}

// isDevice reports whether a path names something like /dev/stdout, which is another file for each run.
func isDevice(path string) bool { return covers("/dev", key(path)) && !covers("/dev/shm", key(path)) }

// pathFrom returns a path as it is seen from a folder. Unlike filepath.Join it keeps "..", which may follow a link.
func pathFrom(folder, name string) string {
	switch {
	case folder == "" || filepath.IsAbs(name):
		return name
	case name != "" && os.IsPathSeparator(name[0]): // On Windows that is the top of the folder's drive.
		return filepath.VolumeName(folder) + name
	}
	return folder + string(filepath.Separator) + name
}

// resolve returns where a path really leads from a folder. It follows links as the system
// would, also on the way to a file that is not there yet.
func resolve(folder, name string) (string, error) {
	if !filepath.IsAbs(name) {
		start, err := filepath.Abs(folder)
		if err != nil {
			return "", err
		}
		if runtime.GOOS == "windows" && (filepath.VolumeName(name) != "" || !filepath.IsLocal(filepath.Base(name)) && filepath.Base(name) != "..") {
			return "", errNotServed // Relative to a drive, or a device.
		}
		name = pathFrom(start, name)
	}
	if runtime.GOOS == "windows" {
		name = filepath.Clean(name)
	}
	volume := filepath.VolumeName(name)
	real, absent := volume+string(filepath.Separator), false
	for part := range strings.SplitSeq(filepath.ToSlash(name[len(volume):]), "/") {
		if absent && part == ".." {
			return "", errNowhere
		}
		real = filepath.Join(real, part)
		info, err := os.Lstat(real)
		absent = err != nil
		if !absent && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
			real, err = filepath.EvalSymlinks(real)
			if err != nil {
				return "", errNowhere
			}
		}
	}
	return real, nil
}

func within(real, folder string) bool {
	rest, err := filepath.Rel(folder, real)
	return err == nil && filepath.IsLocal(rest)
}

// below is like within, but compares the folders themselves, since a disk may
// ignore case or be mounted twice.
func below(real, folder string) bool {
	target, err := os.Stat(folder)
	if err != nil {
		return false
	}
	for {
		if info, err := os.Stat(real); err == nil && os.SameFile(info, target) {
			return true
		}
		if filepath.Dir(real) == real {
			return false
		}
		real = filepath.Dir(real)
	}
}

// mayHold reports whether there is a secret folder, and it is not known to lie outside another.
func mayHold(folder, secret string) bool {
	real, err := resolve("", secret)
	return secret != "" && (err != nil || below(real, folder))
}

// locate returns the same name for every path that leads to a place, and what is there, if anything.
// Within the start folder the name is relative, since the folder may be renamed or copied.
func (s *Server) locate(name string) (string, fs.FileInfo) {
	local, ok := s.files.(*Local)
	if !ok || name == "" || isDevice(name) {
		return key(name), nil
	}
	start, confined := local.Start()
	top, topErr := resolve(start, ".")
	real, err := resolve(start, name)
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
