package cluster_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/cluster"
)

func reporting(name string) cluster.RunOptions {
	options := cluster.RunOptions{Name: name}
	cluster.LeaveReport(&options, func(cluster.Left, error) (advice, command string) { return "", "" })
	return options
}

// runToReport runs a program, which may fail, and returns the reports that there are then.
func runToReport(t *testing.T, c *cluster.Cluster, source string, options cluster.RunOptions) (reports []cluster.Report) {
	t.Helper()
	program, err := host.Compile("job.gw", func(string) ([]byte, error) { return []byte(source), nil })
	if err != nil {
		t.Fatal(err)
	}
	job, err := program.Start(host.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer job.Close()
	_, err = c.Run(t.Context(), job, options)
	if _, exited := errors.AsType[*host.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	ids, err := c.Reports()
	if err != nil {
		t.Fatal(err)
	}
	for _, id := range ids {
		report, found := c.Report(id)
		if !found {
			t.Fatalf("cannot read %s", id)
		}
		reports = append(reports, report)
	}
	return reports
}

func TestAReportHasTheEndOfTheOutput(t *testing.T) {
	c := cluster.Open(t.TempDir())
	const source = `eprint("first")
for i in 0..20000 { print(i) }
eprint("last")
exit(3)`
	if reports := runToReport(t, c, source, cluster.RunOptions{}); len(reports) > 0 {
		t.Fatal("a run left a report unasked")
	}
	report := runToReport(t, c, source, reporting(""))[0]
	if len(report.Output) != 2 || !report.OutputCut || report.Ending.Code != 3 {
		t.Fatalf("got %d pieces, cut %v, and %+v", len(report.Output), report.OutputCut, report.Ending)
	}
	out, last := string(report.Output[0].Bytes), report.Output[1]
	if !strings.HasSuffix(out, "\n19999\n") || string(last.Bytes) != "last\n" || !last.Stderr || len(out)+len(last.Bytes) != 64<<10 {
		t.Errorf("got %d bytes, and then %+v", len(out), last)
	}
}

func TestSuccessesPushOutNoReportOfAFailure(t *testing.T) {
	c := cluster.Open(t.TempDir())
	reports := runToReport(t, c, "exit(1)", reporting("bad"))
	for i := range 22 {
		reports = runToReport(t, c, "", reporting(fmt.Sprint("good", i)))
	}
	if len(reports) != 21 || reports[0].Name != "bad" || reports[20].Name != "good21" {
		t.Errorf("got %+v", reports)
	}
}
