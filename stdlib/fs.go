package stdlib

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/vm"
)

func fsStat(f fileCall) error {
	info, err := f.Files.Stat(f.name())
	if err == nil {
		f.Return(f.NewRecord(f.ResultType(), vm.IntValue(info.Size), vm.BoolValue(info.Folder)))
	}
	return err
}

func fsExists(f fileCall) error {
	_, err := f.Files.Stat(f.name())
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		f.ReturnBool(err == nil)
		return nil
	}
	return err
}

func fsCreate(f fileCall) error {
	f.forget(f.path)
	return f.hold(true, f.Files.Create(f.name()))
}

func fsAppend(f fileCall) error {
	f.forget(f.path)
	return f.hold(true, f.Files.Append(f.name(), bytesOf(f.View(1))))
}

func fsClose(f fileCall) error { return f.hold(false, fsFlush(f)) }

func fsFlush(f fileCall) error {
	f.forget(f.path)
	return f.Files.Close(f.name())
}

func fsRemove(f fileCall) error {
	f.forget(f.path)
	return f.Files.Remove(f.name())
}

func fsRename(f fileCall) error {
	if f.View(1) == "" {
		return errors.New("the new path is empty")
	}
	f.forget(f.path)
	f.forget(f.View(1))
	return f.Files.Rename(f.name(), f.Str(1))
}

func fsMkdir(f fileCall) error { return f.Files.Mkdir(f.name()) }

func fsList(f fileCall) error {
	entries, err := f.Files.List(f.name())
	if err != nil {
		return err
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	slices.Sort(names)
	returnStrs(f.Call, names)
	return nil
}

func returnStrs(c *vm.Call, strs []string) {
	list := c.NewList(c.ResultType(), len(strs))
	for _, s := range strs {
		list.Push(c.NewStr(s))
	}
	c.Return(list)
}

func fsGlob(f fileCall) error {
	parts := strings.Split(f.name(), "/")
	if parts[len(parts)-1] == "**" {
		parts = append(parts, "*")
	}
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(part, "[!", "[^")
		if _, err := path.Match(parts[i], ""); err != nil {
			return mistake("the pattern has a [ that is not closed, or ends in a backslash; [[] matches a bracket")
		}
	}
	g := globber{files: f.Files, seen: map[globPlace]bool{}}
	if err := g.walk("", parts); err != nil {
		return err
	}
	slices.Sort(g.found)
	returnStrs(f.Call, g.found)
	return nil
}

type globber struct {
	files Files
	found []string
	seen  map[globPlace]bool // several ** can lead to one place in many ways
}

type globPlace struct {
	folder string
	left   int
}

// walk matches parts below a folder, which is empty or ends in a slash.
func (g *globber) walk(folder string, parts []string) error {
	here := globPlace{folder, len(parts)}
	if g.seen[here] {
		return nil
	}
	g.seen[here] = true
	part, rest := parts[0], parts[1:]
	if !strings.ContainsAny(part, `*?[\`) {
		if len(rest) > 0 {
			return g.walk(folder+part+"/", rest)
		}
		_, err := g.files.Stat(folder + part)
		if err == nil {
			g.found = append(g.found, folder+part)
		}
		return unlessAbsent(err)
	}
	entries, err := g.files.List(path.Clean(folder))
	if err != nil {
		return unlessAbsent(err)
	}
	if part == "**" {
		err = g.walk(folder, rest)
	}
	for _, entry := range entries {
		matches, _ := path.Match(part, entry.Name)
		switch {
		case err != nil:
			return err
		case !matches || strings.HasPrefix(entry.Name, ".") && part[0] != '.':
		case part == "**":
			if entry.Folder {
				err = g.walk(folder+entry.Name+"/", parts)
			}
		case len(rest) == 0:
			g.found = append(g.found, folder+entry.Name)
		default:
			err = g.walk(folder+entry.Name+"/", rest)
		}
	}
	return err
}

// unlessAbsent passes over what is not there or may not be read, as a shell does.
func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}
