//go:build linux && amd64 && !race

package ui

import (
	"fmt"
)

const (
	sleeper = "print(\"up\")\nsleep(3600)"
	badge   = ".heading .badge"
)

func jobFailsUnwatched(b *browser) {
	program := fmt.Sprintf("print(%q)\neprint(\"on the way\")\nlet list = [1]\nprint(list[%%d])", markup)
	b.write("fit.gw", fmt.Sprintf(program, 5))
	b.start("run", "fit.gw", "--name", "fit").exits(1)
	b.open()
	b.click(`.jobs a[href="#fit"]`)
	b.reads(badge, "failed")
	b.shows(".heading .bad", "fit.gw:4")
	b.reads("#output", markup+"\non the way\n")
	b.reads("#output .stderr", "on the way")
	b.lane("fit", "home")

	b.shows(".kept", "Mend the program")
	command := evaluate[string](b, `texts(".kept .command")`)
	b.write("fit.gw", fmt.Sprintf(program, 0))
	b.startWith(nil, "sh", "-c", command).exits(0)
	b.reads(badge, "done")
	b.lacks(".kept", "")
}

func detachedJobFailsUnwatched(b *browser) {
	b.host("north")
	b.write("fit.gw", "print(\"so far\")\nlet list = [1]\nprint(list[5])")
	b.start("run", "fit.gw", "--detach", "--name", "fit").exits(0)
	b.start("wait", "fit").exits(1)
	b.open()
	b.reads(".jobs .badge", "failed") // Before it is opened.
	evaluate[bool](b, `new MutationObserver(() => texts(".output").includes("printed nothing") && problems.push("it printed"))
		.observe(document.body, { subtree: true, childList: true, characterData: true }), true`)
	b.click(`.jobs a[href="#fit"]`)
	b.shows(".heading .bad", "fit.gw:3")
	b.shows(".kept", "godwit pause fit")
	b.reads("#output", "so far\n")
}

func endedTasksAreFound(b *browser) {
	b.write("work.gw", gate+`fn work(n: int) -> int { return [0][if n == 17 { 1 } else { 0 }] }
fn idle() { sleep(3600) }
for t in [spawn work(n) for n in 1..=30] { try { await t } catch e { print("caught") } }
task.cancel(spawn idle())
gate("end")`)
	run := b.start("run", "work.gw", "--name", "work")
	run.says("caught")
	b.open()
	b.shows(".tasks footer", "of 32")
	b.click("#failed")
	b.reads(".tasks tbody a", "work/17")
	b.click(".tasks tbody a")
	b.shows(".task .bad", "work.gw:2")
	b.lacks("#migrate, #read", "")
	b.choose("#filter", "work/31")
	b.reads(".tasks .badge", "cancelled")

	b.write("end", "")
	run.exits(0)
	b.reads(badge, "done")
	b.choose("#filter", "work/30")
	b.reads(".tasks .badge", "done")
	b.choose("#filter", "index") // A word of its error.
	b.reads(".tasks tbody a", "work/17")
}

func doubleClicksActOnce(b *browser) {
	b.host("north")
	b.host("south")
	b.write("sim.gw", sleeper)
	b.start("run", "sim.gw", "--name", "sim").says("up")
	b.open()
	// The second click is at its worst when the first has been carried out, so it waits for that.
	const drain = `[data-host="south"] button`
	b.clickWithMouse(drain, 1)
	b.reads(drain, "Undrain")
	b.clickWithMouse(drain, 2)
	b.clickWithMouse("#migrate", 1)
	b.shows(".tasks .chosen", "north")
	b.clickWithMouse("#migrate", 2)
	if posts := evaluate[[]string](b, "posts"); len(posts) != 2 {
		b.Errorf("the page sent %q", posts)
	}
	b.lane("sim", "home north")
}

func killSparesANewRun(b *browser) {
	b.write("sim.gw", gate+"param until = \"\"\nprint(until)\ngate(until)")
	first := b.start("run", "sim.gw", "until=first", "--name", "sim")
	b.open()
	b.click("#kill")
	b.reads("#question", "Kill sim?")
	evaluate[bool](b, `window.oldAnswer = document.getElementById("accept").onclick, true`)
	b.write("first", "")
	first.exits(0)
	second := b.start("run", "sim.gw", "until=second", "--name", "sim")
	b.reads("#output", "second\n")
	b.reads("#question", "That run of sim has ended")
	b.until(`document.getElementById("accept").click() ?? posts.length == 0`)

	// A page that has not heard of the change yet still sends the kill.
	evaluate[bool](b, `oldAnswer({ detail: 1 }), true`)
	b.shows("#notices", "another has its name")
	b.write("second", "")
	second.exits(0)
}

func progressFallsOnlyWithAReason(b *browser) {
	b.write("sim.gw", gate+`fn part(done: float, until: str) {
    task.progress(done, 100.0)
    gate(until)
}
task.progress(20.0, 100.0)
let first = spawn part(80.0, "a")
await first
gate("b")
let second = spawn part(0.0, "end")
gate("c")
task.progress(5.0, 100.0)
await second`)
	b.start("run", "sim.gw", "--name", "sim")
	b.open()
	b.reads(".progress", "50% done")
	b.write("a", "")
	b.reads(".progress", "60% done") // The task that has ended counts in full.
	b.write("b", "")
	b.reads(".progress", "40% done, down from 60%: the job has announced more work")
	b.write("c", "")
	b.reads(".progress", "35% done, down from 60%: sim gave task.progress a lower figure")
	b.shows(".jobs", "Down from 60%")
}

func outputIsShownAsByATerminal(b *browser) {
	b.write("bar.gw", gate+`print("title\r\nloading 10%\rloading 5", end="")
gate("a")
print("5%\r\u{1b}", end="")
gate("b")
print("[Kdone\nfirst: 0\nsecond: 0\n\u{1b}[2A\u{1b}[32mfirst: 9\u{1b}[0m\n\nabcdef\rXY😀\u{8}Z")
gate("end")`)
	b.start("run", "bar.gw", "--name", "bar")
	b.open()
	b.reads("#output", "title\nloading 50%")
	b.write("a", "")
	b.reads("#output", "title\nloading 55%")
	b.write("b", "") // The code that erases the line has come in two parts.
	b.reads("#output", "title\ndone\nfirst: 9\nsecond: 0\nXYZdef\n")
}

func timelineOutlastsADrain(b *browser) {
	b.host("north")
	b.host("south")
	b.write("sim.gw", "fn brief() {}\nawait spawn brief()\n"+sleeper)
	b.start("run", "sim.gw", "--detach", "--on", "north", "--name", "sim").exits(0)
	b.open()
	b.lane("sim/1", "north")
	b.click(`[data-host="north"] button`)
	b.lane("sim", "north south")
	b.lane("sim/1", "north")
	b.reads(".moves .tag", "north|south")
}
