package server_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/cluster"
)

// counter prints numbers until it has been on the host "birch", and then where it is.
const counter = `
let i = 0
while host.name() != "birch" {
    print(i)
    i += 1
    sleep(0.01)
}
print("on birch")
`

// A transcript is text that is written while a test waits for some of it.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func (t *transcript) await(test *testing.T, part string) {
	test.Helper()
	for began := time.Now(); !strings.Contains(t.String(), part); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			test.Fatalf("%q never came after:\n%s", part, t)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A testHost is a real server on loopback.
type testHost struct {
	notices transcript
	stop    func()
}

func startHost(t *testing.T, folder, name string) *testHost {
	t.Helper()
	h := &testHost{}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		options := cluster.HostOptions{Name: name, Listen: "127.0.0.1:0", Notice: func(text string) { _, _ = fmt.Fprintln(&h.notices, text) }}
		if err := cluster.Open(folder).Serve(ctx, options); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	})
	h.stop = func() {
		cancel()
		serving.Wait()
	}
	t.Cleanup(h.stop)
	h.notices.await(t, "listening on")
	return h
}

func newJob(t *testing.T) *host.Job {
	t.Helper()
	program, err := host.Compile("count.gw", func(string) ([]byte, error) { return []byte(counter), nil })
	must(t, err)
	job, err := program.Start(host.Options{})
	must(t, err)
	t.Cleanup(job.Close)
	return job
}

// detachOnAsh returns once the job has printed something.
func detachOnAsh(t *testing.T, c *cluster.Cluster) {
	t.Helper()
	_, err := c.Detach(t.Context(), newJob(t), cluster.DetachOptions{Name: "count", On: "ash", Every: 20 * time.Millisecond})
	must(t, err)
	for printed := new(transcript); printed.String() == ""; {
		_, err := c.Follow(t.Context(), "count", cluster.FollowOptions{Stdout: printed})
		must(t, err)
	}
}

// expectCounted checks that no line was lost or doubled on the way to birch.
func expectCounted(t *testing.T, printed string) {
	t.Helper()
	var want strings.Builder
	for i := range strings.Count(printed, "\n") - 1 {
		fmt.Fprintln(&want, i)
	}
	if printed != want.String()+"on birch\n" {
		t.Errorf("the job printed:\n%s", printed)
	}
}

func expectEndOnBirch(t *testing.T, c *cluster.Cluster) {
	t.Helper()
	var printed transcript
	ending, err := c.Follow(t.Context(), "count", cluster.FollowOptions{Stdout: &printed, ToTheEnd: true})
	must(t, err)
	if ending == nil || ending.Code != 0 {
		t.Fatalf("the job ended with %+v", ending)
	}
	expectCounted(t, printed.String())
}

func TestADrainHandsADetachedJobToItsFollower(t *testing.T) {
	t.Parallel()
	c := cluster.Open(t.TempDir())
	ash, birch := startHost(t, c.Folder(), "ash"), startHost(t, c.Folder(), "birch")
	detachOnAsh(t, c)
	ash.notices.await(t, `has a second copy on "birch"`)
	must(t, c.Drain(t.Context(), "ash", false))
	birch.notices.await(t, `was handed over by "ash"`)
	expectEndOnBirch(t, c)
}

func TestAFollowerGoesOnWithoutItsLeader(t *testing.T) {
	t.Parallel()
	c := cluster.Open(t.TempDir())
	ash := startHost(t, c.Folder(), "ash")
	detachOnAsh(t, c)
	birch := startHost(t, c.Folder(), "birch")
	ash.notices.await(t, `has a second copy on "birch"`)
	// A host in this process cannot be killed. But one that is drained is handed nothing, so both stop as they are.
	must(t, c.Drain(t.Context(), "birch", false))
	ash.stop()
	birch.stop()
	ash.notices.await(t, "is kept on disk")

	startHost(t, c.Folder(), "birch").notices.await(t, "goes on here from its second copy")
	expectEndOnBirch(t, c)
}

func TestAHostThatIsAloneKeepsItsJobThroughADrainAndARestart(t *testing.T) {
	t.Parallel()
	c := cluster.Open(t.TempDir())
	ash := startHost(t, c.Folder(), "ash")
	detachOnAsh(t, c)
	if err := c.Drain(t.Context(), "ash", false); !strings.Contains(fmt.Sprint(err), "no other host would have") {
		t.Fatalf("the drain gave %v", err)
	}
	ash.stop()
	ash = startHost(t, c.Folder(), "ash")
	ash.notices.await(t, "has its home here")

	startHost(t, c.Folder(), "birch")
	ash.notices.await(t, `has a second copy on "birch"`)
	ash.stop()
	expectEndOnBirch(t, c)
}

func TestADrainSendsAVisitingTaskOnAndRefusesTheNext(t *testing.T) {
	t.Parallel()
	c := cluster.Open(t.TempDir())
	startHost(t, c.Folder(), "ash")
	startHost(t, c.Folder(), "birch")
	var printed transcript
	job, ended := newJob(t), make(chan error, 1)
	go func() {
		_, err := c.Run(t.Context(), job, cluster.RunOptions{Name: "count", On: "ash", Stdout: &printed})
		ended <- err
	}()
	printed.await(t, "\n3\n")
	must(t, c.Drain(t.Context(), "ash", false))
	must(t, <-ended)
	expectCounted(t, printed.String())

	_, err := c.Run(t.Context(), newJob(t), cluster.RunOptions{On: "ash"})
	if !strings.Contains(fmt.Sprint(err), "--undo") {
		t.Errorf("a run on the drained host gave %v", err)
	}
}

func TestAJobPassesToTheHostOfAMemberThatHasJoined(t *testing.T) {
	t.Parallel()
	founder, folder := cluster.Open(t.TempDir()), t.TempDir()
	ash := startHost(t, founder.Folder(), "ash")
	invitation, err := founder.Invite(t.Context(), "")
	must(t, err)
	_, err = cluster.Open(folder).Join(t.Context(), invitation.Ticket, "newcomer")
	must(t, err)
	startHost(t, folder, "birch")
	ash.notices.await(t, `met the host "birch"`)

	detachOnAsh(t, founder)
	ash.notices.await(t, `has a second copy on "birch"`)
	ash.stop()
	expectEndOnBirch(t, cluster.Open(folder))
}
