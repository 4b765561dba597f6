package remote

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/internal/hint"
)

// A testJob runs at a home on loopback, in a cluster with no hosts.
type testJob struct {
	dialer *rpc.Dialer
	entry  membership.Entry
	ended  chan struct{}
	result runner.Result // Once it has ended.
}

func start(t *testing.T, source string) *testJob {
	t.Helper()
	program, err := host.Compile("job.gw", func(string) ([]byte, error) { return []byte(source), nil })
	if err != nil {
		t.Fatal(err)
	}
	started, err := program.Start(host.Options{})
	if err != nil {
		t.Fatal(err)
	}
	cluster, job := rpc.Open(t.TempDir()), (*runner.Job)(started)
	home := New(cluster, "job", "")
	home.Handle = func(call *rpc.Call) error { return ServeJob(job, "job", call) }
	job.Prepare(runner.Config{ID: "job", Network: home, Stdout: home.Transcript.Stdout()})
	if err := home.Open(); err != nil {
		t.Fatal(err)
	}
	entries, err := cluster.ListHere(membership.Job)
	if len(entries) != 1 {
		t.Fatalf("found %v, and %v", entries, err)
	}
	j := &testJob{dialer: cluster.PlainDialer(), entry: entries[0], ended: make(chan struct{})}
	go func() {
		defer close(j.ended)
		var err error
		j.result, err = job.Run(context.Background())
		home.End(EndingOf(j.result, err))
	}()
	t.Cleanup(func() {
		job.Kill()
		<-j.ended
		j.dialer.Close()
		home.Close()
		started.Close()
	})
	return j
}

func ask[A rpc.Message](t *testing.T, j *testJob, task string, request rpc.Request[A]) (A, error) {
	return rpc.Ask(t.Context(), j.dialer, j.entry, rpc.ForJob("job", task, request), 0)
}

const sleeper = "while true { sleep(1) }"

func TestAMoveThatFailsSaysWhy(t *testing.T) {
	j := start(t, sleeper)
	_, err := ask(t, j, "", rpc.Move{Host: "north"})
	if err == nil {
		t.Fatal("it moved to a host that is not there")
	}
	got := hint.Of(err)
	if got.Text != `cannot migrate to "north": no host of that name is running; the task goes on at "home"` ||
		got.Hint != "there are no hosts; start one with `godwit host --name NAME`" {
		t.Errorf("got %q and %q", got.Text, got.Hint)
	}
	if _, err := ask(t, j, "7", rpc.Move{Host: "north"}); !errors.Is(err, keeper.ErrNoTask) {
		t.Errorf("moving no task gave %v", err)
	}
}

func TestAKilledJobIsOver(t *testing.T) {
	j := start(t, sleeper)
	if tasks, err := ask(t, j, "", rpc.List{}); err != nil || len(tasks) != 1 || tasks[0].ID != "job" {
		t.Fatalf("got %+v, and %v", tasks, err)
	}
	if _, err := ask(t, j, "", rpc.Kill{}); err != nil {
		t.Fatal(err)
	}
	<-j.ended
	if _, err := ask(t, j, "", rpc.List{}); !errors.Is(err, keeper.ErrOver) {
		t.Errorf("afterwards it said %v", err)
	}
}

func TestAJobIsPausedOnlyOnceTheCallerHasItsSnapshot(t *testing.T) {
	j := start(t, sleeper)
	if _, err := ask(t, j, "", rpc.Pause{}); err != nil { // This hangs up with no confirmation.
		t.Fatal(err)
	}
	c, snapshot, err := rpc.AskStream(t.Context(), j.dialer, j.entry, rpc.Pause{}, 0)
	if err != nil {
		t.Fatalf("the job has not run on: %v", err)
	}
	defer c.Close()
	if _, err := host.InspectSnapshot(snapshot.Bulk, ""); err != nil {
		t.Error(err)
	}
	c.Send(rpc.Done{})
	if err := c.AwaitDone(); err != nil {
		t.Fatal(err)
	}
	<-j.ended
	if !j.result.Taken {
		t.Errorf("it ended with %+v", j.result)
	}
}

func TestFollowGivesTheRestOfTheOutputAndTheEnd(t *testing.T) {
	j := start(t, `print("one")`+"\n"+`print("two")`+"\nexit(3)")
	for request, want := range map[rpc.Follow]string{
		{ToTheEnd: true}:             "one\ntwo\n",
		{ToTheEnd: true, From: 5}:    "wo\n",
		{ToTheEnd: true, Mute: true}: "",
	} {
		var got strings.Builder
		_, followed, err := rpc.AskStream(t.Context(), j.dialer, j.entry, request, 0, rpc.On(func(m rpc.Output) error {
			_, err := got.Write(m.Bulk)
			return err
		}))
		if err != nil || got.String() != want || followed.Ending == nil || followed.Ending.Code != 3 {
			t.Errorf("%+v gave %q, %+v and %v", request, &got, followed.Ending, err)
		}
	}
}
