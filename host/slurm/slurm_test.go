package slurm

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
)

func newPool(t *testing.T) *Pool {
	p, err := Open(cluster.Open(t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestSplitFlags(t *testing.T) {
	got, err := SplitFlags(` -t 5  --comment="a b;$(c)" '' x\ y '\"'`)
	if want := []string{"-t", "5", "--comment=a b;$(c)", "", "x y", `\"`}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, open := range []string{`"a`, `'a`, `a\`} {
		if _, err := SplitFlags(open); err == nil {
			t.Errorf("%s was accepted", open)
		}
	}
}

func TestFlagsThatWouldLoseAHostAreRefused(t *testing.T) {
	for text, good := range map[string]bool{
		"": true, "-t 5 -pshort --mem 4G --exclusive --nodelist=n1 --wait-all-nodes=1 -N1": true,
		"job.sh": false, "--time=5 job.sh": false, "-t5 job.sh": false, "-t 5 : -t 6": false,
		"--wrap=x": false, "-N 2": false, "-N2": false, "--nodes=2": false, "--array 1-4": false,
	} {
		if err := checkFlags(strings.Fields(text)); (err == nil) != good {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestOnlyThePoolsJobsAreSeen(t *testing.T) {
	p, other := newPool(t), newPool(t)
	got := p.parseQueue("godwit|7|RUNNING|n1|4|1-02:03:04|None|" + p.script() + " /a\nb|c\n" +
		"godwit|8|RUNNING|n1|1|5:00|None|" + other.script() + "\n" +
		"godwit|9|PENDING||1|UNLIMITED|Resources|" + p.script() + "\n" +
		"godwit|10|RUNNING|n2|1|5:00|None|(null)\n")
	want := []Job{
		{ID: "7", Host: "slurm-7", State: Running, Node: "n1", Cores: 4, SecondsLeft: 93784, Log: p.log("7")},
		{ID: "9", Host: "slurm-9", State: Pending, Cores: 1, Reason: "Resources", Log: p.log("9")},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAHostTakesWhatSlurmGave(t *testing.T) {
	t.Setenv("SLURM_JOB_ID", "12")
	t.Setenv("SLURM_CPUS_ON_NODE", "4")
	for _, c := range []struct{ perNode, perCPU string }{{"2048", ""}, {"", "512"}} {
		t.Setenv("SLURM_MEM_PER_NODE", c.perNode)
		t.Setenv("SLURM_MEM_PER_CPU", c.perCPU)
		var o cluster.HostOptions
		if err := Fit(&o); err != nil || o.Name != "slurm-12" || o.Offer.Cores != 4 || o.Offer.Memory != 2<<30 {
			t.Errorf("%v: %+v, %v", c, o, err)
		}
	}
}

func TestTheLeadLeavesAShortJobTimeToWork(t *testing.T) {
	if short, long := leadFor(time.Minute), leadFor(time.Hour); short != 15*time.Second || long != drainLead {
		t.Errorf("got %v and %v", short, long)
	}
}

// A node that dies leaves its host's entry in the shared folder.
func TestAHostThatDiedElsewhereIsForgotten(t *testing.T) {
	p := newPool(t)
	entry := func(id string) string { return p.home + "/live/" + id + ".json" }
	write := func(path, text string) {
		if err := os.MkdirAll(path[:strings.LastIndexAny(path, `/\`)], 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, id := range []string{"1", "2"} {
		write(entry(id), `{"id":"`+id+`","kind":"host","name":"slurm-`+id+`","machine":"node.invalid","address":"127.0.0.1:1"}`)
	}
	write(p.log("1"), "listening on 127.0.0.1:1\n")
	write(p.log("3"), "godwit: no room\nhint: make some\n")
	if job, notable := p.settle("1"); notable {
		t.Errorf("got %+v", job)
	}
	if job, notable := p.settle("3"); !notable || job.State != Failed || job.Reason != "godwit: no room" {
		t.Errorf("got %+v", job)
	}
	_, dead := os.Stat(entry("1"))
	if _, alive := os.Stat(entry("2")); dead == nil || alive != nil {
		t.Errorf("the dead host's entry: %v; the other's: %v", dead, alive)
	}
}
