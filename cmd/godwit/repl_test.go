//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// A session is a REPL that reads a pipe.
type session struct {
	*process
	in     io.WriteCloser
	marked int
}

func (r *rig) session(args ...string) *session {
	p := r.prepare(native, args...)
	in, err := p.command.StdinPipe()
	r.check(err)
	return &session{process: p.start(), in: in}
}

func (s *session) send(lines string) {
	_, err := io.WriteString(s.in, lines+"\n")
	s.rig.check(err)
}

// gives sends lines, and checks that what they cause has each of the texts, in order.
func (s *session) gives(lines string, texts ...string) {
	s.rig.Helper()
	before := len(s.output())
	s.marked++
	s.send(fmt.Sprintf("%s\nprint(\"mark\", %d)", lines, s.marked))
	got := s.says(fmt.Sprintf("mark %d\n", s.marked)).output()[before:]
	for rest := got; len(texts) > 0; texts = texts[1:] {
		var found bool
		if _, rest, found = strings.Cut(rest, texts[0]); !found {
			s.rig.Fatalf("%s\ngives:\n%s\nwhich lacks %q", lines, got, texts[0])
		}
	}
}

func (s *session) ends(code int) {
	s.rig.Helper()
	s.rig.check(s.in.Close())
	s.exits(code)
}

func TestPipedSessionMigratesAndIsLoadedAgain(t *testing.T) {
	r := newRig(t)
	r.startHost(native, "far")
	first := r.session("repl", "--name", "mine")
	first.gives("fn square(x: int) -> int {\n  return x * x\n}\nlet xs = [1, 2]\nsquare(3)", "9\n")
	first.gives(`square("a")`, "expected an int")
	first.gives("xs.push(3); let xs = 1 // 0", "error (zero)")
	first.gives("fn echo() -> any { return task.receive(\"x\") }\nlet waiting = spawn echo()")
	first.gives("migrate(\"far\")\n(host.name(), xs.map(square))", `("far", [1, 4, 9])`)
	r.expectOn("mine", "far")
	first.gives("type Late { n: int }\n:save " + r.path("s.gws"))
	first.gives("task.send(waiting, \"x\", Late(1)); await waiting", "Late(n=1)")
	first.ends(0)
	if strings.Contains(first.output(), ">>>") || strings.Contains(first.output(), "far>") {
		t.Errorf("a pipe gets prompts:\n%s", first.output())
	}

	second := r.session()
	second.gives(":load "+r.path("s.gws")+"\n(square(12), xs, host.name())", `(144, [1, 2, 3], "home")`)
	second.gives("task.send(waiting, \"x\", Late(2)); await waiting", "Late(n=2)")
	second.send("exit(7)")
	second.exits(7)
	r.start("resume", r.path("s.gws")).exits(exitUsage).says("godwit repl FILE")
}

func TestPipedSessionEndsAsAProgramDoes(t *testing.T) {
	r := newRig(t)
	const tasks = `fn work() { sleep(0.2); print("worked") }
fn boom() { sleep(0.1); throw error("boom") }
fn idle() { task.receive("never") }
let a = spawn idle()
`
	for _, c := range []struct {
		last, says string
		code       int
	}{
		{`print("idle")`, "idle", 0},
		{`task.cancel(a); let b = spawn sleep(1e6) with (daemon=true); print("daemon")`, "daemon", 0},
		{"let c = spawn work()", "worked", 0},
		{"let c = spawn boom()", "nothing awaited it: boom", exitFailed},
		{"let c = spawn boom()\nawait c", "boom", 0},
		{"let c = spawn sleep(1e6)\nprint(\"left\")\n:quit", "left", 0},
	} {
		s := r.session()
		s.send(tasks + c.last)
		s.ends(c.code)
		s.says(c.says)
	}
}

func TestSessionOfOneTaskIsSavedAndPaused(t *testing.T) {
	r := newRig(t)
	s := r.session("repl", "--name", "mine")
	s.gives("let n = 1\n:save "+r.path("saved.gws")+"\nn = 2\n:load "+r.path("saved.gws")+"\nn += 10; n", "11\n")
	r.start("pause", "mine", "-o", r.path("paused.gws")).exits(0)
	s.exits(exitPaused)
	r.session("repl", r.path("paused.gws")).gives("n", "11\n")
}

func TestEntriesAreInterruptedAnywhere(t *testing.T) {
	r := newRig(t)
	r.startHost(native, "far")
	s := r.session()
	s.gives("let n = 0; fn slow(x: int) -> int { sleep(1e6); return x }; let never = spawn slow(1)")
	interrupts := 0
	for _, place := range []string{"home", "far"} {
		s.gives(fmt.Sprintf("migrate(%q)", place))
		for i, wait := range []string{"while true { try { while true { } } catch e { } }", "sleep(1e6)", "await never", "os.input()"} {
			s.send(fmt.Sprintf("n += 1; print(%q, %d); %s", place, i, wait))
			s.says(fmt.Sprintln(place, i)).signal(syscall.SIGINT)
			interrupts++
			s.awaits("the entry to stop", func() bool { return strings.Count(s.output(), "interrupted") == interrupts })
			s.gives("await spawn abs(-5)", "5\n")
		}
	}
	s.gives("task.cancel(never); task.receive(\"nothing\")\nn", "deadlock", "8\n")
	s.gives("os.input()\na line", `"a line"`)
	s.send(`print("last"); while true { }`)
	s.says("last").signal(syscall.SIGTERM).exits(exitInterrupted)
}

func TestSessionOutlivesItsHost(t *testing.T) {
	r := newRig(t)
	far := r.startHost(native, "far")
	s := r.session()
	s.gives("migrate(\"far\")\nlet xs = [time.now()]\nprint(\"once\"); xs.push(1 // 0)\nlet seen = str(xs); print(seen)", "once", "error (zero)")
	_, seen, _ := strings.Cut(s.output(), "[")
	seen, _, _ = strings.Cut(seen, "]")
	far.signal(syscall.SIGKILL).wait()
	s.gives("(host.name(), xs)", `("home", [`+seen+"])")
	if strings.Count(s.output(), "once") != 1 {
		t.Errorf("output is repeated:\n%s", s.output())
	}
	s.ends(0)
}

func TestSessionCommands(t *testing.T) {
	r := newRig(t)
	r.check(os.WriteFile(r.path("lib.gw"), []byte("# Twice as much.\nfn twice(x: int) -> int { return 2 * x }"), 0o600))
	s := r.session("repl", r.path("lib.gw"), "--memory", "32MiB")
	s.gives(":type [twice(1) * 0.5]\n:doc twice\n:doc math.sqrt\n:doc twic", "[float]", "Twice as much.", "fn math.sqrt", "no entry")
	s.gives(":time twice(\n4)\n:help\n:what\n:save", "8\n", "took", ":load F", "no command", "needs something")
	s.gives(":load "+r.path("absent.gws")+"\n:save "+r.path("lib.gw")+"\ntwice(1)", "cannot read", "not source code", "2\n")
	s.gives("if false { 1 }\nelse { 2 }\n[1]\n  .map(twice)", "2\n[2]\n")
	s.gives("let xs = [1]\nwhile true { xs.push(2) }\nxs = xs[:2]; xs", "out of memory", "[1, 2]")
	s.gives("let line = os.input()\nnot code\nline", `"not code"`)
	s.send(":quit")
	s.exits(0)

	cut := r.session()
	cut.send("\ufefffn f() {\r")
	cut.ends(0)
	cut.says("never closed")
}

// A terminal is a shell in tmux.
type terminal struct {
	*rig
	socket string
}

func newTerminal(t *testing.T) *terminal {
	if _, err := exec.LookPath("tmux"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("tmux is not installed")
	}
	r := newRig(t)
	term := &terminal{r, r.path("tmux")}
	term.tmux("-f", os.DevNull, "new-session", "-d", "-x", "120", "-y", "100", "env PS1='shell% ' sh")
	t.Cleanup(func() { term.tmux("kill-server") })
	term.shows("shell%")
	return term
}

func (term *terminal) tmux(args ...string) string {
	term.Helper()
	cmd := exec.Command("tmux", append([]string{"-S", term.socket}, args...)...)
	cmd.Env = append(os.Environ(), term.env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		term.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// shows waits until the screen ends with text.
func (term *terminal) shows(text string) {
	term.Helper()
	var screen string
	defer func() {
		if term.Failed() {
			term.Log(screen)
		}
	}()
	term.until(fmt.Sprintf("the screen to end with %q", text), func() bool {
		screen = strings.TrimSpace(term.tmux("capture-pane", "-p"))
		return strings.HasSuffix(screen, text)
	})
}

func TestSessionInATerminal(t *testing.T) {
	term := newTerminal(t)
	start := fmt.Sprintf("sh -c 'echo $$ >%s; exec godwit'", term.path("pid"))
	press := func(want string, keys ...string) {
		t.Helper()
		term.tmux(append([]string{"send-keys"}, keys...)...)
		term.shows(want)
	}
	press(">>>", start, "Enter")
	press("13\n>>>", "2 + 1", "C-a", "1", "Enter")
	press("132\n>>>", "Up", "BSpace", "120", "Enter")
	press("...", "type Bird {", "Enter")
	press("... wingspan: int }\n>>>", "wingspan: int }", "Enter")
	press("Bird(80)\n>>>", "let godwit = Bird(80)", "Enter")
	press(">>> godwit", "godw", "Tab")
	press("godwit.wingspan\n80\n>>>", ".wi", "Tab", "Enter")
	press(">>> math.sqrt", "math.sq", "Tab")
	press("^C\n>>>", "C-c")
	press("\nhalf a line\n>>>", `print("half a line", end="")`, "Enter")
	press("\nspinning", `godwit.wingspan += 1; print("spinning"); while true { }`, "Enter")
	press("interrupted\n>>>", "C-c")
	press("Bird(wingspan=81)\n>>>", "godwit", "Enter")
	press("\nname?", `print("name?"); os.input()`, "Enter")
	press("\"Limosa\"\n>>>", "Limosa", "Enter")
	for _, wait := range []string{`os.run(["sleep", "1000"])`, "os.input()"} {
		press("\nwaiting", `print("waiting"); `+wait, "Enter")
		press("interrupted\n>>>", "C-c")
	}
	press("Bird(wingspan=81)\n>>>", "godwit", "Enter")

	text, err := os.ReadFile(term.path("pid"))
	term.check(err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	term.check(err)
	term.check(syscall.Kill(pid, syscall.SIGTERM))
	term.shows("shell%")
	press("echo $?\n130\nshell%", "echo $?", "Enter") // So it echoes, and reads whole lines.

	press(">>>", start, "Enter")
	press(">>> godwit", "Up")
	press("shell%", "C-u", "C-d")
	if info, err := os.Stat(term.path("repl")); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the history's folder is %v (error %v)", info, err)
	}
}

func TestARunningJobIsOpenedAsACopy(t *testing.T) {
	r := newRig(t)
	program := "fn idle(n: int) { let seen = [n]; task.receive(\"never\", timeout=1e6) }\nlet t = spawn idle(7)\nlet on = true\nprint(\"ready\")\nwhile on { sleep(0.01) }\ntask.cancel(t)\nprint(\"forked\")\n"
	r.check(os.WriteFile(r.path("live.gw"), []byte(program), 0o600))
	r.start("run", r.path("live.gw"), "--name", "live").says("ready")
	r.until("the task to wait", func() bool {
		p := r.start("inspect", "live/1", "--var", "seen", "--json")
		return p.wait() == 0 && p.output() == "[7]\n"
	})
	s := r.session("repl", "live/1")
	s.gives("seen[0] * n", "49\n")
	s.gives(":task main\non = false\n:save " + r.path("fork.gws"))
	s.ends(0)
	r.start("resume", r.path("fork.gws")).exits(0).says("forked")
	r.start("inspect", "live", "--var", "on").exits(0).says("true")
}

func TestAJobOfFormat1IsOpenedWithOrWithoutItsSource(t *testing.T) {
	r := newRig(t)
	s := r.session("repl", "testdata/frozen/values.1.gws")
	s.gives("seen.add(9); (seen, ring.next.value, pair.right, descend(3))", "(set([3, 1, 9]), 2, 2.5, 4)")
	s.gives("label = \"forked\"\n:save " + r.path("fork.gws"))
	s.ends(0)
	r.start("resume", r.path("fork.gws")).exits(0).says("forked Node(")

	s = r.session("repl", "testdata/frozen/values.1.gws", "--source", "testdata/frozen/values.gw")
	s.gives("Node(3, ring).next.value + counter()()", "2\n")
	s.ends(0)
	r.start("repl", "testdata/frozen/values.1.gws", "--source", "testdata/spin.gw").exits(exitUsage).says("is not the source")
}
