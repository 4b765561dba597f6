//go:build unix

package main

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/godwit-vm/godwit/host/cluster"
)

// machine returns a rig with another GODWIT_HOME, as a second machine would have.
func (r *rig) machine() *rig {
	folder := r.TempDir()
	return &rig{r.T, folder, append(slices.Clip(r.env), "GODWIT_HOME="+folder)}
}

func (r *rig) hostWith(name string, flags ...string) (p *process, address string) {
	r.Helper()
	p = r.start(append([]string{"host", "--name", name}, flags...)...)
	said := regexp.MustCompile(`^listening on (\S+)\n`)
	p.awaits("its address", func() bool { return said.MatchString(p.output()) })
	return p, said.FindStringSubmatch(p.output())[1]
}

func (r *rig) ticket(flags ...string) string {
	r.Helper()
	return regexp.MustCompile(`godwit1\w+`).FindString(r.start(append([]string{"invite"}, flags...)...).exits(0).output())
}

func (r *rig) join(ticket string, flags ...string) *process {
	p := r.prepare(native, append([]string{"join"}, flags...)...)
	p.command.Stdin = strings.NewReader(ticket + "\n")
	return p.start()
}

// newcomer returns a machine that has joined this one's cluster.
func (r *rig) newcomer(name string) *rig {
	r.Helper()
	other := r.machine()
	other.join(r.ticket(), "--name", name).exits(0).says("joined as " + name)
	return other
}

func (r *rig) hostNames() string {
	var names []string
	for _, h := range ask[[]cluster.HostStatus](r, "hosts") {
		names = append(names, h.Name+":"+h.State)
	}
	return strings.Join(names, " ")
}

func (r *rig) seesHosts(want string) {
	r.Helper()
	r.until("the hosts to be "+want, func() bool { return r.hostNames() == want })
}

func (r *rig) write(name, text string) string {
	r.Helper()
	r.check(os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	r.check(os.WriteFile(r.path(name), []byte(text), 0o600))
	return r.path(name)
}

func TestAStrangerIsRefusedAndATicketWorksOnce(t *testing.T) {
	desk := newRig(t)
	desk.start("invite").exits(exitHost).says("there is no host")
	_, address := desk.hostWith("desk")
	laptop, stranger := desk.machine(), desk.machine()
	stranger.start("host", "--name", "evil", "--peer", address).exits(exitHost).says("godwit join")

	ticket, spare := desk.ticket(), desk.ticket()
	stranger.start("host", "--name", "evil", "--peer", address).exits(exitHost) // An open invitation is no way in.
	laptop.join("").exits(exitUsage).says("not a ticket")
	laptop.join(ticket[:len(ticket)-3]).exits(exitUsage).says("cut short")
	laptop.start("join", ticket).exits(exitUsage).says("standard input")
	desk.join(ticket).exits(exitUsage)
	laptop.join(ticket[:40] + "\r\n" + ticket[40:]).exits(0)
	stranger.join(ticket).exits(exitHost).says("has been used")
	laptop.join(spare).exits(0)
	stranger.join(spare).exits(exitHost).says("has been used")

	// The laptop has no host, and is given no address.
	where := laptop.write("where.gw", `print(host.name(), host.peers())`+"\n"+`migrate("desk")`+"\n"+`print(host.name())`)
	laptop.start("run", where).exits(0).says("home [\"desk\"]\ndesk\n")
	stranger.start("run", where, "--on", "desk").exits(exitHost)
	desk.seesHosts("desk:ready")

	for _, r := range []*rig{desk, laptop} {
		r.check(filepath.WalkDir(r.path("keys"), func(path string, entry fs.DirEntry, err error) error {
			r.check(err)
			if info, err := entry.Info(); err == nil && info.Mode().Perm()&0o077 != 0 {
				r.Errorf("%s has mode %v", path, info.Mode())
			}
			return nil
		}))
	}
}

func TestHostsComeAndGo(t *testing.T) {
	desk := newRig(t)
	first, _ := desk.hostWith("desk")
	pi := desk.newcomer("pi")
	pi.start("host", "--name", "desk").exits(exitUsage).says("in use")
	pi.hostWith("pi", "--cores", "3", "--memory", "64MiB", "--label", "attic,arm", "--resource", "licence=2", "--price", "0.02")
	laptop := pi.newcomer("laptop")
	laptop.seesHosts("desk:ready pi:ready")
	h := ask[[]cluster.HostStatus](desk, "hosts")[1]
	if h.Cores != 3 || h.Memory != 64<<20 || h.MemoryFree > h.Memory || h.Resources["licence"] != 2 || h.Price != 0.02 || !slices.Equal(h.Labels, []string{"attic", "arm"}) {
		t.Errorf("pi is described as %+v", h)
	}

	first.signal(syscall.SIGTERM).exits(0)
	laptop.seesHosts("pi:ready")
	late := laptop.newcomer("late") // Through pi's host, while desk is away.
	desk.hostWith("desk")
	late.seesHosts("desk:ready pi:ready")
}

func TestARevokedMemberIsCutOffEverywhere(t *testing.T) {
	desk := newRig(t)
	_, address := desk.hostWith("desk")
	pi, thief := desk.newcomer("pi"), desk.newcomer("thief")
	pi.hostWith("pi")
	ticket := thief.ticket()
	run := thief.start("run", "testdata/count.gw", "--on", "pi")
	run.printsMore()

	desk.start("revoke", "nobody").exits(exitUsage).says("godwit members")
	desk.start("revoke", "desk").exits(exitUsage).says("itself")
	desk.start("revoke", "thief").exits(0).says("revoked thief")
	run.says(`lost host "pi"`)
	for _, host := range []string{"desk", "pi"} {
		thief.start("run", "testdata/count.gw", "--on", host).exits(exitHost).says("has been revoked")
	}
	for _, command := range [][]string{{"hosts"}, {"wait", "other"}} {
		thief.start(command...).exits(exitHost).says("revoked")
	}
	thief.start("revoke", "pi").exits(exitHost)
	thief.start("host", "--name", "back", "--peer", address).exits(exitHost)
	desk.machine().join(ticket).exits(exitHost)

	thief.join(pi.ticket(), "--name", "forgiven").exits(0)
	thief.seesHosts("desk:ready pi:ready")
}

func TestARunWithNoHostBesideItLeavesARevokedHost(t *testing.T) {
	onlyWhenSlow(t)
	desk := newRig(t)
	desk.hostWith("desk")
	pi, laptop := desk.newcomer("pi"), desk.newcomer("laptop")
	pi.hostWith("attic")
	run := laptop.start("run", "testdata/count.gw", "--on", "attic")
	run.printsMore()
	desk.start("revoke", "attic").exits(0).says("revoked pi")
	run.says(`lost host "attic"`).printsMore()
	laptop.seesHosts("desk:ready")
}

func TestAKilledHostIsMissedAndFoundAgain(t *testing.T) {
	onlyWhenSlow(t)
	desk := newRig(t)
	desk.hostWith("desk")
	pi := desk.newcomer("pi")
	host, _ := pi.hostWith("pi")
	host.signal(syscall.SIGSTOP)
	desk.seesHosts("desk:ready")
	host.signal(syscall.SIGCONT)
	desk.seesHosts("desk:ready pi:ready")
	host.signal(syscall.SIGKILL).wait()
	pi.hostWith("pi")
	desk.seesHosts("desk:ready pi:ready")
}

func TestMetricsAreServed(t *testing.T) {
	r := newRig(t)
	host, _ := r.hostWith("north", "--metrics", "127.0.0.1:0", "--cores", "5")
	r.start("run", "testdata/spin.gw", "--on", "north").says("spinning")
	response, err := http.Get(regexp.MustCompile(`http://\S+`).FindString(host.says("/metrics\n").output()))
	r.check(err)
	page, err := io.ReadAll(response.Body)
	r.check(err)
	r.check(response.Body.Close())
	for _, want := range []string{"# TYPE godwit_tasks gauge\ngodwit_tasks 1\n", "\ngodwit_cores 5\n", `godwit_host_info{name="north",`} {
		if !strings.Contains(string(page), want) {
			t.Errorf("no %q in\n%s", want, page)
		}
	}
}
