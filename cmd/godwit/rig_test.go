//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
)

// giveUp only keeps a broken test from hanging.
const giveUp = 2 * time.Minute

// A binary is the words that start a build of godwit.
type binary []string

var native = binary{"godwit"}

// A rig runs real processes that share a GODWIT_HOME of their own.
type rig struct {
	*testing.T
	folder string
	env    []string
}

func newRig(t *testing.T, env ...string) *rig {
	t.Parallel()
	folder := t.TempDir()
	return &rig{t, folder, append(env, "GODWIT_HOME="+folder)}
}

func (r *rig) path(name string) string { return filepath.Join(r.folder, name) }

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) until(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(giveUp); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting for %s", what)
		}
	}
}

// A process has both its streams in one pipe, so that their order shows.
type process struct {
	rig     *rig
	command *exec.Cmd
	exited  chan struct{}

	mu  sync.Mutex
	out bytes.Buffer
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.Write(data)
}

func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.String()
}

// printed is the output without godwit's own notices.
func (p *process) printed() string {
	var text strings.Builder
	afterNotice := false
	for line := range strings.Lines(p.output()) {
		before, _, isNotice := strings.Cut(line, "godwit: ")
		if !afterNotice || !strings.HasPrefix(line, "hint: ") {
			text.WriteString(before)
		}
		afterNotice = isNotice
	}
	return text.String()
}

func (r *rig) prepare(b binary, args ...string) *process {
	p := &process{rig: r, command: exec.Command(b[0], append(b[1:len(b):len(b)], args...)...), exited: make(chan struct{})}
	// Whether a run lasts long enough to be kept must not depend on how busy the machine is.
	p.command.Env = slices.Concat(os.Environ(), []string{"GODWIT_KEEP_AFTER=1h"}, r.env)
	p.command.Stdout, p.command.Stderr = p, p
	return p
}

func (p *process) start() *process {
	p.rig.check(p.command.Start())
	go func() {
		_ = p.command.Wait() // The code is in ProcessState.
		close(p.exited)
	}()
	p.rig.Cleanup(func() {
		_ = p.command.Process.Kill()
		if <-p.exited; strings.Contains(p.output(), "DATA RACE") {
			p.rig.Errorf("%v:\n%s", p.command.Args, p.output()[strings.Index(p.output(), "DATA RACE"):])
		}
	})
	return p
}

func (r *rig) start(args ...string) *process { return r.prepare(native, args...).start() }

func (r *rig) startHost(b binary, name string) *process {
	return r.prepare(b, "host", "--name", name).start().says("listening on 127.0.0.1:")
}

func (p *process) says(text string) *process {
	p.rig.Helper()
	p.awaits(strconv.Quote(text), func() bool { return strings.Contains(p.output(), text) })
	return p
}

// printsMore waits for more than could have been on its way already.
func (p *process) printsMore() {
	p.rig.Helper()
	before := len(p.output())
	p.awaits("more output", func() bool { return len(p.output()) > before+1000 })
}

func (p *process) awaits(what string, done func() bool) {
	p.rig.Helper()
	p.rig.until(what, func() bool {
		select {
		case <-p.exited:
			if !done() {
				p.rig.Fatalf("%v ended before %s:\n%s", p.command.Args, what, p.tail())
			}
			return true
		default:
			return done()
		}
	})
}

func (p *process) tail() string {
	out := p.output()
	return out[max(0, len(out)-2000):]
}

func (p *process) signal(s syscall.Signal) *process {
	p.rig.check(p.command.Process.Signal(s))
	return p
}

func (p *process) wait() int {
	p.rig.Helper()
	select {
	case <-p.exited:
	case <-time.After(giveUp):
		p.rig.Fatalf("%v did not end:\n%s", p.command.Args, p.tail())
	}
	return p.command.ProcessState.ExitCode()
}

func (p *process) exits(want int) *process {
	p.rig.Helper()
	if code := p.wait(); code != want {
		p.rig.Fatalf("%v exited with %d, not %d:\n%s", p.command.Args, code, want, p.tail())
	}
	return p
}

// ask runs a command with --json.
func ask[T any](r *rig, args ...string) (answer T) {
	r.Helper()
	r.check(json.Unmarshal([]byte(r.start(append(args, "--json")...).exits(0).output()), &answer))
	return answer
}

func (r *rig) task(job string) cluster.TaskStatus { return ask[[]cluster.TaskStatus](r, "ps", job)[0] }

func (r *rig) expectOn(job, host string) {
	r.Helper()
	if task := r.task(job); task.Host != host {
		r.Fatalf("want it on %s: %+v", host, task)
	}
}

// counted checks that text begins with the lines 0, 1, 2 and so on, and
// returns how many there are and what follows them.
func counted(text string) (lines int, rest string) {
	for {
		after, ok := strings.CutPrefix(text, strconv.Itoa(lines)+"\n")
		if !ok {
			return lines, text
		}
		lines, text = lines+1, after
	}
}

func (r *rig) expectCounted(text string) {
	r.Helper()
	if lines, rest := counted(text); lines == 0 || rest != "" {
		r.Fatalf("after %d good lines comes %.200q", lines, rest)
	}
}
