package stdlib

import (
	"errors"
	"io/fs"
	"slices"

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
