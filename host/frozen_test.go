package host

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/wire"
)

// A snapshot must open in every later release. Each format leaves one here,
// taken halfway through pauses.gw. The test writes the current one if it is missing.
func TestSnapshotsOfEveryFormatStillRun(t *testing.T) {
	const source = "testdata/pauses.gw"
	path := func(format int) string { return fmt.Sprintf("testdata/format%d.gws", format) }
	if _, err := os.Stat(path(wire.Version)); err != nil {
		var out strings.Builder
		job := check(check(Compile(source, nil))(t).Start(Options{Stdout: &out, Seed: new(int64(1))}))(t)
		for !strings.HasSuffix(out.String(), "up 0\n") {
			check(job.RunFor(t.Context(), 1))(t)
		}
		t.Fatalf("writing %s, which must be committed: error %v", path(wire.Version), os.WriteFile(path(wire.Version), check(job.Save())(t), 0o666))
	}
	_, want, _ := strings.Cut(expectedOutput(t, source), "up 0\n")
	for format := 1; format <= wire.Version; format++ {
		for name, engine := range engines {
			var out strings.Builder
			job := check(Resume(check(os.ReadFile(path(format)))(t), Options{Stdout: &out, Engine: engine}))(t)
			if err := job.Run(t.Context()); err != nil || out.String() != want {
				t.Errorf("format %d on %s: error %v, output:\n%s", format, name, err, &out)
			}
		}
	}
}
