//go:build linux && amd64 && !race

package ui

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/internal/waiting"
)

// testPatience only keeps a broken test from hanging.
const testPatience = 2 * time.Minute

// gate is a function by which a program waits for the test to write a file.
const gate = "fn gate(name: str) { while not fs.exists(name) { sleep(0.02) } }\n"

// A machine runs the real command, with a folder and a GODWIT_HOME of its own.
type machine struct {
	*testing.T
	godwit, folder string
}

func newMachine(t *testing.T, godwit string) machine { return machine{t, godwit, t.TempDir()} }

func (m machine) write(name, text string) {
	must(m.T, os.WriteFile(filepath.Join(m.folder, name), []byte(text), 0o600))
}

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(testPatience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// A process has both its streams in one buffer.
type process struct {
	t       *testing.T
	command *exec.Cmd
	exited  chan struct{}

	mu  sync.Mutex
	out bytes.Buffer
}

func (m machine) start(args ...string) *process { return m.startWith(nil, m.godwit, args...) }

func (m machine) startWith(input io.Reader, program string, args ...string) *process {
	p := &process{t: m.T, command: exec.Command(program, args...), exited: make(chan struct{})}
	p.command.Dir = m.folder
	p.command.Env = append(os.Environ(), "GODWIT_HOME="+filepath.Join(m.folder, "home"), "GODWIT_KEEP_AFTER=0s",
		"PATH="+filepath.Dir(m.godwit)+":"+os.Getenv("PATH"))
	p.command.Stdin, p.command.Stdout, p.command.Stderr = input, p, p
	p.command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(m.T, p.command.Start())
	go func() {
		_ = p.command.Wait() // The code is in ProcessState.
		close(p.exited)
	}()
	m.Cleanup(func() {
		_ = p.command.Process.Kill() // It may have ended.
		<-p.exited
	})
	return p
}

func (m machine) host(name string, flags ...string) *process {
	m.Helper()
	p := m.start(append([]string{"host", "--name", name}, flags...)...)
	p.says("listening on")
	return p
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

// says waits for output that matches a pattern, and returns the match.
func (p *process) says(pattern string) (match string) {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	eventually(func() bool {
		isOver := waiting.IsClosed(p.exited)
		match = wanted.FindString(p.output())
		return match != "" || isOver
	})
	if match == "" {
		p.t.Fatalf("%v did not say %q:\n%s", p.command.Args, pattern, p.output())
	}
	return match
}

func (p *process) signal(signal os.Signal) *process {
	must(p.t, p.command.Process.Signal(signal))
	return p
}

func (p *process) exits(code int) *process {
	p.t.Helper()
	if !eventually(func() bool { return waiting.IsClosed(p.exited) }) {
		p.t.Fatalf("%v did not end:\n%s", p.command.Args, p.output())
	}
	if got := p.command.ProcessState.ExitCode(); got != code {
		p.t.Fatalf("%v ended with %d, not %d:\n%s", p.command.Args, got, code, p.output())
	}
	return p
}
