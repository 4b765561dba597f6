package disk

import (
	"fmt"
	"io/fs"
)

// AsideName returns the first of NAME.old, NAME.old2 and so on that lstat does not find.
func AsideName(name string, lstat func(string) (fs.FileInfo, error)) string {
	for aside, n := name+".old", 2; ; aside, n = fmt.Sprintf("%s.old%d", name, n), n+1 {
		if _, err := lstat(aside); err != nil {
			return aside
		}
	}
}
