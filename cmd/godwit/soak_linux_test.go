package main

import (
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Tasks that read the clock, race each other's messages, and keep a heap.
const soakTasks = `
fn worker(id: int, boss: task) -> int {
    let (table, total) = ([[i] for i in 0..5000], 0)
    for i in 0..150 {
        let stamp = int(time.now() * 1e6) % 1000
        table[stamp] = [await spawn abs(stamp)]
        task.send(boss, "stamp", (id, i, table[stamp][0]))
        total += stamp
        sleep(0.01)
    }
    return total
}
let boss = task.self()
let workers = [spawn worker(id, boss) with (on="any") for id in 0..4]
let (next, total) = ([0] * 4, 0)
for line in 0..600 {
    let (id, i, stamp) = task.receive("stamp") as (int, int, int)
    assert(i == next[id], "a message is lost, doubled or out of order")
    next[id] += 1
    total += stamp
    print(line)
}
assert(total == sum([await w for w in workers]), "the messages disagree with the results")`

const soakFiles = `
let copy = fs.open("copy.txt", "w")
for line in 0..600 {
    print(line)
    copy.write(f"{line}\n")
    fs.append("log.txt", f"{line}\n")
    sleep(0.005)
}
copy.close()`

const soakPoint = "param n = 0\nfor _ in 0..20 { sleep(0.01) }\nreturn n * n"

// A soak is five hosts: two that are watched for growth, two that keep failing, and one behind a bad link.
type soak struct {
	*rig
	steady, failing map[string]*process
}

var soakHosts = []string{"a", "b", "c", "d", "far"}

// TestSoak runs for as long as GODWIT_SOAK says, such as 20m.
func TestSoak(t *testing.T) {
	length, err := time.ParseDuration(os.Getenv("GODWIT_SOAK"))
	if err != nil {
		t.Skip("set GODWIT_SOAK=20m to run mixed jobs on five hosts, with moves, kills and packet loss")
	}
	s := soak{newRig(t), map[string]*process{}, map[string]*process{}}
	for _, name := range soakHosts[:2] {
		s.steady[name], _ = s.hostWith(name, "--metrics", "127.0.0.1:0")
	}
	far, link := s.newcomer("far"), s.badLink()
	_, address := far.hostWith("far", "--advertise", link.address())
	link.leadTo(address)
	for _, name := range soakHosts[2:4] {
		s.failing[name], _ = s.hostWith(name)
	}
	const phases = 5
	var first map[string]int
	for phase := 0; phase < phases && !t.Failed(); phase++ {
		jobs, faults := s.play(uint64(phase), time.Now().Add(length/phases))
		time.Sleep(20 * time.Second) // By then the connections of killed processes are closed.
		now := s.usage()
		if phase == 0 {
			first = now
		}
		// What else a dead process has left is let go within a minute.
		for deadline := time.Now().Add(time.Minute); grown(first, now) != nil && time.Now().Before(deadline); now = s.usage() {
			time.Sleep(time.Second)
		}
		if t.Logf("phase %d: jobs %v, faults %v; then %v", phase, jobs, faults, now); grown(first, now) != nil {
			s.steady["a"].signal(syscall.SIGQUIT).wait()
			_, goroutines, _ := strings.Cut(s.steady["a"].output(), "SIGQUIT")
			t.Errorf("these have grown since the first phase: %v\n%s", grown(first, now), goroutines)
		}
	}
}

func grown(before, after map[string]int) (names []string) {
	for name := range before {
		if after[name] > before[name]*3/2+20 {
			names = append(names, name)
		}
	}
	return names
}

func (s soak) usage() map[string]int {
	usage := map[string]int{}
	number := func(pattern, text string) int {
		n, _ := strconv.Atoi(regexp.MustCompile(pattern).FindStringSubmatch(text)[1])
		return n
	}
	for name, host := range s.steady {
		answer, err := http.Get(regexp.MustCompile(`http://\S+/metrics`).FindString(host.output()))
		s.check(err)
		metrics, err := io.ReadAll(answer.Body)
		s.check(err)
		s.check(answer.Body.Close())
		proc := fmt.Sprint("/proc/", host.command.Process.Pid)
		status, err := os.ReadFile(proc + "/status")
		s.check(err)
		files, err := os.ReadDir(proc + "/fd")
		s.check(err)
		usage[name+" goroutines"], usage[name+" files"] = number(`\ngo_goroutines (\d+)`, string(metrics)), len(files)
		usage[name+" MiB"] = number(`VmRSS:\s+(\d+)`, string(status)) >> 10
	}
	_ = filepath.WalkDir(s.folder, func(_ string, entry fs.DirEntry, err error) error { // Files come and go meanwhile.
		if err == nil && entry.Name() == "votes" { // They are kept for a time, a few hundred bytes for each job that has met a fault.
			return fs.SkipDir
		}
		if err == nil && entry.Name() == "ended" { // It fills up to a fixed count.
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				usage["stored files"], usage["stored 10 KiB"] = usage["stored files"]+1, usage["stored 10 KiB"]+int(info.Size()/10240)
			}
		}
		return nil
	})
	return usage
}

// play runs one job of each kind after another, while hosts fail.
func (s soak) play(seed uint64, until time.Time) (jobs, faults map[string]int) {
	jobs, faults = map[string]int{}, map[string]int{}
	var mu sync.Mutex
	var players sync.WaitGroup
	for kind, job := range map[string]func(soakJob){"tasks": soakJob.tasks, "files": soakJob.files, "detached": soakJob.detached, "sweep": soakJob.sweep} {
		random := rand.New(rand.NewPCG(seed, uint64(kind[0])))
		players.Go(func() {
			for time.Now().Before(until) && s.Run(kind, func(t *testing.T) { job(soakJob{workplace{&rig{t, t.TempDir(), s.env}}, random}) }) {
				mu.Lock()
				jobs[kind]++
				mu.Unlock()
			}
		})
	}
	for random := rand.New(rand.NewPCG(seed, 0)); time.Now().Before(until) && !s.Failed(); {
		time.Sleep(time.Duration(random.Int64N(int64(6 * time.Second))))
		name, signal := soakHosts[2+random.IntN(2)], []syscall.Signal{syscall.SIGKILL, syscall.SIGKILL, syscall.SIGTERM, syscall.SIGSTOP}[random.IntN(4)]
		faults[signal.String()]++
		if host := s.failing[name].signal(signal); signal == syscall.SIGSTOP {
			time.Sleep(time.Duration(random.Int64N(int64(16 * time.Second))))
			host.signal(syscall.SIGCONT)
		} else if host.wait(); strings.Contains(host.output(), "goroutine ") {
			s.Errorf("host %s crashed:\n%s", name, host.output())
		} else {
			s.failing[name], _ = s.hostWith(name)
		}
	}
	players.Wait()
	return jobs, faults
}

type soakJob struct {
	workplace
	*rand.Rand
}

// disturb moves a job's tasks at random, and calls also now and then, until p has exited.
// Behind the bad link a job can take many minutes, so it is judged by whether it still prints.
func (j soakJob) disturb(p *process, job string, also func()) {
	for printed, since := "", time.Now(); time.Since(since) < giveUp; {
		if now := p.printed(); now != printed {
			printed, since = now, time.Now()
		}
		select {
		case <-p.exited:
			return
		case <-time.After(time.Duration(j.Int64N(int64(time.Second)))):
		}
		if j.IntN(8) == 0 && also != nil {
			also()
		} else { // The move may well fail.
			j.start("migrate", job+[]string{"", "", "/1", "/2"}[j.IntN(4)], append(soakHosts, "home", "any")[j.IntN(7)]).wait()
		}
	}
	tasks := j.start("ps", job).exits(0).output()
	p.signal(syscall.SIGQUIT).wait()
	j.Fatalf("it has stopped printing:\n%s\n%s", tasks, p.output())
}

func (j soakJob) expectAll(what, text string) {
	j.Helper()
	if lines, rest := counted(text); lines != 600 || rest != "" {
		j.Errorf("in %s, after %d good lines comes %.200q", what, lines, rest)
	}
}

func (j soakJob) tasks() {
	p := j.run("run", j.write("job.gw", soakTasks), "--name", "tasks")
	j.disturb(p, "tasks", func() {
		_ = p.command.Process.Signal(syscall.SIGSTOP) // It may have ended.
		time.Sleep(time.Duration(j.Int64N(int64(5 * time.Second))))
		_ = p.command.Process.Signal(syscall.SIGCONT)
	})
	j.expectAll("the output", p.exits(0).printed())
}

func (j soakJob) files() {
	printed := ""
	for code := exitPaused; code == exitPaused; {
		p := j.run("run", j.write("job.gw", soakFiles), "--name", "files", "--checkpoint", "job.gws")
		j.disturb(p, "files", func() {
			if p.output() != "" { // Until then it may not be listening for signals.
				_ = p.command.Process.Signal(syscall.SIGTERM) // It may have ended.
			}
		})
		if printed, code = printed+p.printed(), p.wait(); code != exitPaused {
			p.exits(0)
		}
	}
	j.expectAll("the output", printed)
	j.expectAll("the file", j.read("copy.txt"))
	j.expectAll("the appended file", j.read("log.txt"))
}

func (j soakJob) detached() {
	// A host that fails at that moment makes it exit 4. A follower that has taken over does not know that the last job's files were fetched.
	for j.run("run", j.write("job.gw", soakFiles), "--name", "detached", "--detach", "--on", soakHosts[j.IntN(5)]).wait() != 0 {
		j.start("wait", "detached").wait()
		j.start("fetch", "detached", j.TempDir()).wait()
	}
	waiter, follower := j.start("wait", "detached"), j.start("logs", "-f", "detached")
	j.disturb(follower, "detached", nil)
	waiter.exits(0)
	j.expectAll("what was followed", follower.exits(0).printed())
	ask := func(args ...string) (p *process) {
		j.until(args[0]+" to find the job", func() bool { p = j.start(args...); return p.wait() == 0 })
		return p
	}
	j.expectAll("the log", ask("logs", "detached").printed())
	ask("fetch", "detached", j.folder)
	j.expectAll("the file", j.read("copy.txt"))
	j.expectAll("the appended file", j.read("log.txt"))
}

func (j soakJob) sweep() {
	j.run("sweep", j.write("point.gw", soakPoint), "n=0..60", "--out", "out.csv").exits(0)
	rows := strings.Split(strings.TrimSpace(j.read("out.csv")), "\n")[1:]
	for n, row := range rows {
		if !strings.HasPrefix(row, fmt.Sprintf("%d,ok,%d,", n, n*n)) || len(rows) != 60 {
			j.Fatalf("row %d of %d is %q", n, len(rows), row)
		}
	}
}
