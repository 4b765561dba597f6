package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A member is one GODWIT_HOME, and the way to run a command on its machine.
type member struct {
	godwit, home string
	enter        []string // Goes before each command, unless the machine is this one.
}

// beside returns another member on this machine.
func (m member) beside(name string) member {
	return member{godwit: m.godwit, home: filepath.Join(filepath.Dir(m.home), name)}
}

// timing returns the trial of a program that times itself.
func (m member) timing(argv ...string) trial {
	return trial{argv: slices.Concat(m.enter, argv), env: []string{"GODWIT_HOME=" + m.home}, timesItself: true}
}

func (m member) program(argv ...string) *exec.Cmd { return m.timing(argv...).command() }

func (m member) command(args ...string) *exec.Cmd {
	return m.program(append([]string{m.godwit}, args...)...)
}

func (m member) output(args ...string) (string, error) { return outputOf(m.command(args...)) }

// join lets the member into the cluster of a sponsor that has a host.
func (m member) join(sponsor member) error {
	ticket, err := sponsor.output("invite")
	if err != nil {
		return err
	}
	join := m.command("join", "--name", filepath.Base(m.home))
	join.Stdin = strings.NewReader(ticket)
	_, err = outputOf(join)
	return err
}

// servers are processes that run until they are stopped.
type servers []*exec.Cmd

// start returns the address at which the process says that it listens.
func (s *servers) start(cmd *exec.Cmd) (string, error) {
	said, err := cmd.StderrPipe()
	if err != nil {
		return "", err
	}
	cmd.Stdout = cmd.Stderr
	if err := cmd.Start(); err != nil {
		return "", err
	}
	*s = append(*s, cmd)
	line, _ := bufio.NewReader(said).ReadString('\n') // What it has said is the error.
	go io.Copy(io.Discard, said)                      //nolint:errcheck // It ends with the process.
	address, ok := strings.CutPrefix(strings.TrimSpace(line), "listening on ")
	if !ok {
		return "", fmt.Errorf("%s said %q", cmd, line)
	}
	return address, nil
}

func (s *servers) stop() {
	for _, cmd := range *s {
		_, _ = cmd.Process.Kill(), cmd.Wait() // It is meant to fail.
	}
}

// newMember makes one on this machine.
func (b *bench) newMember(name string) (member, error) {
	folder, err := os.MkdirTemp(b.temp, "member")
	return member{godwit: b.godwit, home: filepath.Join(folder, name)}, err
}
