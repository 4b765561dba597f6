package host

import (
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/stdlib"
)

// LocalFiles returns all of this machine's files, for [Options.Files]. Relative
// paths start in folder, or if that is empty, in the working one. It confines nothing.
func LocalFiles(folder string) stdlib.Files { return files.NewLocal(files.Anywhere(folder)) }
