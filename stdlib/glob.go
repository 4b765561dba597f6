package stdlib

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/vm"
)

// A globPlace is a folder, empty or ending in a slash, that has matched some parts of a pattern.
type globPlace struct {
	path    string
	matched int
}

// matchedAll marks a place that is a result, and need not be a folder.
const matchedAll = -1

func globParts(pattern string) ([]string, error) {
	parts := strings.Split(pattern, "/")
	if parts[len(parts)-1] == "**" {
		parts = append(parts, "*")
	}
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(part, "[!", "[^")
		if _, err := path.Match(parts[i], ""); err != nil {
			return nil, mistake("the pattern has a [ that is not closed, or ends in a backslash; [[] matches a bracket")
		}
	}
	return parts, nil
}

// fsGlobStep looks at one folder. The prelude walks the tree, so that a task can be stopped on the way.
func fsGlobStep(f fileCall) error {
	parts, err := globParts(f.name())
	if err != nil {
		return err
	}
	matched := min(max(f.Int(2), 0), int64(len(parts)-1))
	places, err := globStep(f.Files, parts, globPlace{f.Str(1), int(matched)})
	if err != nil {
		return err
	}
	list, pair := f.NewList(f.ResultType(), len(places)), f.Types().At(f.ResultType()).Elems[0]
	for _, place := range slices.Backward(places) { // The prelude takes the last first.
		list.Push(f.NewRecord(pair, f.NewStr(place.path), vm.IntValue(int64(place.matched))))
	}
	f.Return(list)
	return nil
}

// fsGlob is the whole walk, which programs of format 1 ask for.
func fsGlob(f fileCall) error {
	parts, err := globParts(f.name())
	if err != nil {
		return err
	}
	var found []string
	seen := map[globPlace]bool{}
	for places := []globPlace{{}}; len(places) > 0; places = places[1:] {
		switch place := places[0]; {
		case place.matched == matchedAll:
			found = append(found, place.path)
		case !seen[place]:
			seen[place] = true
			next, err := globStep(f.Files, parts, place)
			if err != nil {
				return err
			}
			places = append(places, next...)
		}
	}
	slices.Sort(found)
	returnStrs(f.Call, found)
	return nil
}

// globStep returns the places to which the next part leads, in the same order on every system.
func globStep(files Files, parts []string, from globPlace) (places []globPlace, err error) {
	part, isLast := parts[from.matched], from.matched == len(parts)-1
	if !strings.ContainsAny(part, `*?[\`) {
		if !isLast {
			return []globPlace{{from.path + part + "/", from.matched + 1}}, nil
		}
		if _, err := files.Stat(from.path + part); err != nil {
			return nil, unlessAbsent(err)
		}
		return []globPlace{{from.path + part, matchedAll}}, nil
	}
	entries, err := files.List(path.Clean(from.path))
	if err != nil {
		return nil, unlessAbsent(err)
	}
	if part == "**" {
		places = append(places, globPlace{from.path, from.matched + 1})
	}
	for _, entry := range entries {
		matches, _ := path.Match(part, entry.Name)
		switch {
		case !matches || strings.HasPrefix(entry.Name, ".") && part[0] != '.':
		case part == "**":
			if entry.Folder {
				places = append(places, globPlace{from.path + entry.Name + "/", from.matched})
			}
		case isLast:
			places = append(places, globPlace{from.path + entry.Name, matchedAll})
		default:
			places = append(places, globPlace{from.path + entry.Name + "/", from.matched + 1})
		}
	}
	slices.SortFunc(places, func(a, b globPlace) int { return strings.Compare(a.path, b.path) })
	return places, nil
}

// unlessAbsent passes over what is not there or may not be read, as a shell does.
func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}
