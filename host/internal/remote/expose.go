package remote

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/internal/hint"
)

// JournalSuffix, added to a checkpoint's name, gives the file that notes what
// the job has done to its files.
const JournalSuffix = ".files"

// Expose has a job's home serve some folders too, beside the start folder and the paths among its params.
func Expose(c *rpc.Cluster, job *runner.Job, folders []string) error {
	// A param of "/" is far more likely a separator than a path.
	paths := slices.DeleteFunc(job.Source().Given(), func(value string) bool { return strings.Trim(value, `/\`) == "" })
	for _, folder := range folders {
		if _, err := os.Stat(folder); err != nil {
			return hint.Errorf("cannot expose %q: there is no such folder", folder).Suggest("check the path, or make the folder")
		}
		whole, err := filepath.Abs(folder)
		if err != nil {
			return err
		}
		paths = append(paths, whole)
	}
	if job.Files() == nil {
		return nil
	}
	if local, ok := job.Files().Files().(*files.Local); ok {
		if start, confined := local.Start(); !confined {
			job.Files().Gate = files.NewGate(start, paths, c.Folder)
		}
	}
	return nil
}
