package madeup

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// tasksStart has each task fold all that it is told into a trace, so one answer that differs on a repeat shows.
const tasksStart = `
type Work { id: str, boss: task, step: int = 0, trace: int = 1 }
fn Work.see(self, answer: str) { self.trace = hash.crc32(f"{self.trace} {answer}") }

fn Work.command(self) {
    self.step += 1
    let answer = os.run([self.id, str(self.step)]).stdout
    self.see(answer)
    print("ran", self.id, self.step, answer)
}

fn Work.clock(self) {
    let now = str(int(time.elapsed() * 1000))
    self.see(now)
    print("saw", self.id, now)
}

fn Work.file(self) {
    fs.append(self.id, f"{self.trace}\n")
    print("filed", self.id, self.trace)
}

fn Work.hop(self, to: str) {
    try { migrate(to) } catch e { assert(e.kind == "migrate") }
}

fn Work.child(self) {
    let trace = self.trace
    assert(trace + 1 == await spawn (fn() => trace + 1)())
}

fn Work.report(self) {
    task.send(self.boss, self.id, self.trace)
    print("sent", self.id, self.trace)
}

fn Work.listen(self, other: str) {
    let trace = task.receive(other) as int
    self.see(str(trace))
    print("got", other, trace)
    print("saw", self.id, trace)
}

fn start(host: str, work: fn() -> int) -> task[int] {
    try { return spawn work() with (on=host) } catch e { return spawn work() }
}

let boss = task.self()
`

// Tasks makes up a program whose tasks spawn, send, move among the hosts, run commands and, if files is set,
// append to files. The main task starts on the first host. [CheckTasks] knows what it should print.
//
// Each command is a task's id and the command's number, and should answer with some word.
func Tasks(seed uint64, hosts []string, files bool) string {
	random := rand.New(rand.NewPCG(seed, 2))
	host := func() string { return hosts[random.IntN(len(hosts))] }
	var text, main strings.Builder
	text.WriteString(tasksStart)
	workers := 1 + random.IntN(3)
	for id := range workers {
		fmt.Fprintf(&text, "fn work%d() -> int {\n    let w = Work(\"t%[1]d\", boss)\n", id)
		for range 8 + random.IntN(16) {
			steps := []string{"command()", "command()", "command()", "clock()", "child()", "report()", fmt.Sprintf("hop(%q)", host()), "file()"}
			if !files {
				steps = steps[:len(steps)-1]
			}
			step := steps[random.IntN(len(steps))]
			fmt.Fprintf(&text, "    w.%s\n    sleep(%.2f)\n", step, random.Float64()*random.Float64())
			if step == "report()" {
				fmt.Fprintf(&main, "print(\"got t%d\", task.receive(\"t%[1]d\"))\n", id)
				main.WriteString([]string{"", "w.command()\n", fmt.Sprintf("w.hop(%q)\n", host())}[random.IntN(3)])
			}
		}
		fmt.Fprintf(&text, "    return w.trace\n}\nlet task%d = start(%q, work%[1]d)\n", id, host())
		fmt.Fprintf(&main, "print(\"result t%d\", await task%[1]d)\n", id)
	}
	if seed%3 == 0 {
		partners(random, host, &text, &main)
	}
	return text.String() + "let w = Work(\"main\", boss)\n" + main.String() + "print(\"end\")\n"
}

// partners adds two tasks that write to each other often enough to do so directly.
func partners(random *rand.Rand, host func() string, text, main *strings.Builder) {
	rounds := 10 + random.IntN(20)
	for _, ids := range [][2]string{{"p", "q"}, {"q", "p"}} {
		fmt.Fprintf(text, "fn %s_work() -> int {\n    let w = Work(%[1]q, task.receive(\"partner\") as task)\n", ids[0])
		for range rounds {
			steps := []string{"command()", "command()", "command()", "clock()", "clock()", "clock()", "child()", fmt.Sprintf("hop(%q)", host())}
			fmt.Fprintf(text, "    w.%s\n    w.report()\n", steps[random.IntN(len(steps))])
			fmt.Fprintf(text, "    sleep(%.2f)\n    w.listen(%q)\n", random.Float64()*random.Float64(), ids[1])
		}
		fmt.Fprintf(text, "    return w.trace\n}\nlet %s = start(%q, %[1]s_work)\n", ids[0], host())
		fmt.Fprintf(main, "print(\"result %s\", await %[1]s)\n", ids[0])
	}
	text.WriteString("task.send(p, \"partner\", q as task)\ntask.send(q, \"partner\", p as task)\n")
}
